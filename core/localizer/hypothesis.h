#pragma once

#include <cstdint>

#include "core/base/random.h"
#include "core/filter/particle_filter.h"
#include "core/localizer/measurements.h"
#include "core/localizer/odometer.h"
#include "core/search/alignment.h"
#include "core/sensor/scan_fit.h"

namespace fleetloc {

// What every hypothesis gets for one update.
struct UpdateInput {
  const MapTables& map;
  FilterContext filter;
  Movement movement;
  Measurements& measurements;
  Aligner& aligner;
  // The options ask for the search, and the robot has a lidar to search by.
  bool searchable = false;
  // See Contest.
  float crowd_share = 0;
};

// One place where the robot may be: a particle filter, and the pose that is reported for it.
// Without the search there is just one, and its particles may be all over the map.
struct Hypothesis {
  explicit Hypothesis(ParticleFilter particle_filter);

  // Moves, weighs, refines, and checks the result against the scan. Fills `stages`, if given, when
  // the particles are weighed.
  void Advance(const UpdateInput& input, Random random, Stages* stages);

  void Displace(const Pose& offset);

  ParticleFilter filter;
  GaussianPose map_from_base;

  // Motion that the particles have yet to make, and motion since they were last weighed.
  Pose unapplied;
  Pose unweighed;
  bool weighed_before = false;
  // Updates in a row without motion.
  uint32_t still_updates = 0;

  // Of the last scan.
  Fit fit;
  // Its misfit, averaged over the last few metres.
  float typical_misfit = 0.05F;
  // How far behind their surfaces a drawn map seems to have its walls, by the way it was rasterized
  // and the lidar's bias. Left uncorrected, a wall ahead would pull the pose by that much.
  double wall_depth_m = 0;
  // The share of sightings explained, averaged over the last few.
  float explained_sightings = 1;
  // The logarithm of its weight among its rivals, from the measurements before the last scan.
  double past_log_weight = 0;

  // Whether the last update weighed the particles, and whether it corrected the pose by more than
  // odometry errs.
  bool filter_updated = false;
  bool lurched = false;
};

// A hypothesis whose particles are drawn from `gaussian`.
Hypothesis HypothesisAround(const GaussianPose& gaussian, size_t particle_count, Random random);

// How far from a wall a beam may end and still count as a hit, at this hypothesis's pose.
HitTolerance ToleranceFor(const Hypothesis& hypothesis, const DistanceField& walls,
                          const v1::Options& options);

// Whether going from one pose to the other is a change of place rather than a correction.
inline bool IsJump(const Pose& from, const Pose& to) { return !Within(from, to, 0.5, 0.35); }

// Whether the options ask for the whole-map search, and the map allows it.
bool UsesSearch(const v1::Options& options, const MapTables& map);

}  // namespace fleetloc
