#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "core/filter/particle_filter.h"
#include "core/localizer/map_tables.h"
#include "core/odometry/lidars.h"
#include "core/registration/reflectors.h"
#include "core/sensor/beams.h"
#include "core/sensor/observation.h"
#include "core/sensor/view.h"

namespace fleetloc {

// Returns FailedPrecondition for a sensor whose layer the map lacks.
absl::Status CheckSensorsAgainstMap(const Observation& observation, const MapLayers& layers,
                                    const MapTables& map);

// One update's sightings and zone detections.
class Markers final : public Likelihood {
 public:
  // `map` and `options` must outlive this.
  Markers(const MapTables& map, const v1::Options& options) : map_(map), options_(options) {}

  void Assign(const Observation& observation);

  void AddLogLikelihoods(PoseSpan map_from_base, float* log_likelihoods) const override;
  double MeasurementCount() const override { return sightings_.size() + zone_detections_.size(); }

  bool empty() const { return !has_sightings() && zone_detections_.empty(); }
  bool has_sightings() const { return !sightings_.empty(); }
  // Whether anything was sighted or detected. "Nothing here" does not check a pose.
  bool has_news() const;

  // The share of the sightings that have a landmark where they point.
  float ExplainedSightings(const Pose& map_from_base) const;
  // The logarithm of their likelihood at this pose, over that at a pose far from every marker.
  double SightingEvidence(const Pose& map_from_base) const;
  double ZoneEvidence(const Pose& map_from_base) const;

 private:
  const MapTables& map_;
  const v1::Options& options_;
  std::vector<Sighting> sightings_;
  std::vector<ZoneDetection> zone_detections_;
};

// One update's readings of all sensors, fused by multiplying their likelihoods.
class Measurements final : public Likelihood {
 public:
  // `map` and `options` must outlive this.
  Measurements(const MapTables& map, const v1::Options& options)
      : map_(map), options_(options), markers_(map, options), reflectors_(map.landmarks()) {}

  // Call it whenever the options have changed.
  void Configure(const Executor& executor);

  // The scans are those of `sweeps`. `settings` gets its number of samples here.
  void Assign(const Observation& observation, const Sweeps& sweeps, const Twist& velocity,
              View::Settings settings);

  // Finds the glints in the scans that were just assigned, if the map has landmarks, and teaches
  // each lidar its brightness.
  void AssignReflectors(const Sweeps& sweeps, Lidars& lidars, const ReflectorDepth& depth);

  // Chooses the beams that will weigh `particles`. Without any, no beam is skipped.
  void SelectBeams(PoseSpan particles = {});

  void AddLogLikelihoods(PoseSpan map_from_base, float* log_likelihoods) const override;
  double MeasurementCount() const override;
  double LogLikelihoodAt(const Pose& map_from_base) const;

  const BeamSet& beams() const { return beams_; }
  const View& view() const { return view_; }
  const Markers& markers() const { return markers_; }
  const Reflectors& reflectors() const { return reflectors_; }

  // Whether the lidars sent beams, and the map has little in their range at this pose.
  bool ExpectsNoReturns(const Pose& map_from_base) const;
  // Enough returns for a picture.
  std::vector<Sample> SamplesToShow() const;

  size_t MemoryBytes() const { return beams_.MemoryBytes() + view_.MemoryBytes(); }

 private:
  const MapTables& map_;
  const v1::Options& options_;
  // Null under the beam model.
  std::shared_ptr<const LikelihoodField> field_;

  BeamSet beams_;
  Pose base_from_taken_;
  View view_;
  std::vector<Beam> weighing_beams_;
  Markers markers_;
  std::vector<Glint> glints_;
  Reflectors reflectors_;
};

}  // namespace fleetloc
