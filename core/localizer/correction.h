#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/base/random.h"
#include "core/belief/posterior.h"
#include "core/localizer/measurements.h"
#include "core/odometry/odometer.h"
#include "core/registration/map_alignment.h"
#include "core/search/places.h"

namespace fleetloc {

// What every hypothesis on one floor is corrected by in one update.
struct CorrectionInput {
  const MapTables& map;
  FilterContext filter;
  Measurements& measurements;
  MapAligner& aligner;
  Movement wheels;
  // The options ask for the search, and the robot has a lidar to search by.
  bool searchable = false;
  // The robot has moved far enough for particles to be weighed again.
  bool past_gate = false;
  // See Motion.
  bool parked = false;
  double log_prior_of_place = 0;
};

struct Correction {
  Posterior posterior;
  // The rest is of the hypothesis that led beforehand.
  size_t floor = 0;
  // Present if it passed the gate.
  std::optional<FilterReport> report;
  // With the walls, if there was a view, and then with the reflectors.
  std::optional<Alignment> aligned;
  ReflectorFix by_reflectors;
};

// Corrects each hypothesis by the measurements, and gives it their evidence.
//
// With refinement and search, a hypothesis is Gaussian. A sharp one is aligned. A wide one is
// sampled by particles, whose peaks become its children. Otherwise a lasting particle filter
// carries it. Reflectors then narrow each sharp one, and give children to those that they miss.
//
// `inputs` has one for each floor. Fills `stages`, if it is given, when the leader passes the gate.
Correction Correct(Posterior posterior, std::span<const CorrectionInput> inputs,
                   const Random& random, Stages* stages);

// Lets in the places that a search found on each floor: as newcomers, and as children of hypotheses
// that are wide enough to hold them.
Posterior AdmitPlaces(Posterior posterior, std::span<const std::vector<Place>> places,
                      std::span<const CorrectionInput> inputs, size_t max_count);

// How far from a wall a beam may end and still count as a hit, at this pose.
HitTolerance ToleranceFor(const Covariance& covariance, const DistanceField& walls,
                          const v1::Options& options);

}  // namespace fleetloc
