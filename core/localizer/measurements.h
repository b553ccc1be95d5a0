#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "core/filter/particle_filter.h"
#include "core/localizer/map_tables.h"
#include "core/sensor/beams.h"
#include "core/sensor/observation.h"
#include "core/sensor/scan_fit.h"

namespace fleetloc {

// Returns FailedPrecondition for a sensor whose layer the map lacks.
absl::Status CheckSensorsAgainstMap(const Observation& observation, const MapLayers& layers,
                                    const MapTables& map);

// One update's readings of all sensors, fused by multiplying their likelihoods.
class Measurements final : public Likelihood {
 public:
  // `map` and `options` must outlive this.
  Measurements(const MapTables& map, const v1::Options& options) : map_(map), options_(options) {}

  // Call it whenever the options have changed.
  void Configure(const Executor& executor);

  // `crowd_share` is the CrowdedShare of the last while.
  void Assign(const Observation& observation, const Twist& velocity, float crowd_share);

  // Chooses the beams that will weigh `particles`.
  void SelectBeams(PoseSpan particles);

  void AddLogLikelihoods(PoseSpan map_from_base, float* log_likelihoods) const override;
  double MeasurementCount() const override;

  bool lidar_reported() const { return lidar_reported_; }
  // Whether there are returns enough to align, check or search by.
  bool has_scan() const { return distinct_beams_.size() >= kFewestReturns; }
  bool has_sightings() const { return !sightings_.empty(); }
  // Sightings or zone detections.
  bool has_markers() const { return has_sightings() || !zone_detections_.empty(); }

  WeightedPoints points() const { return beams_.points(); }
  // See BeamSet::SelectDistinct.
  std::span<const Beam> distinct_beams() const { return distinct_beams_; }
  // Enough returns for a picture.
  std::vector<Beam> BeamsToShow() const;

  // The share of the returns that end in open space close by.
  float CrowdedShare(const Pose& map_from_base) const;

  // Of the sightings and zone detections alone.
  double MarkerLogLikelihood(const Pose& map_from_base) const;
  // The share of the sightings that have a landmark where they point.
  float ExplainedSightings(const Pose& map_from_base) const;

  size_t MemoryBytes() const { return beams_.MemoryBytes(); }

 private:
  static constexpr size_t kFewestReturns = 3;

  void AddMarkerLogLikelihoods(PoseSpan map_from_base, float* log_likelihoods) const;

  const MapTables& map_;
  const v1::Options& options_;
  // Null under the beam model.
  std::shared_ptr<const LikelihoodField> field_;

  bool lidar_reported_ = false;
  BeamSet beams_;
  mutable std::vector<float> in_open_;
  std::vector<Beam> distinct_beams_;
  std::vector<Beam> weighing_beams_;
  std::vector<Sighting> sightings_;
  std::vector<ZoneDetection> zone_detections_;
};

}  // namespace fleetloc
