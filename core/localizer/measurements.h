#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "core/filter/particle_filter.h"
#include "core/localizer/map_tables.h"
#include "core/localizer/scans.h"
#include "core/registration/reflectors.h"
#include "core/sensor/observation.h"

namespace fleetloc {

// One update's sightings and zone detections.
class Markers final : public Likelihood {
 public:
  // `map` and `options` must outlive this.
  Markers(const MapTables& map, const v1::Options& options) : map_(map), options_(options) {}

  // Some floor must know each of the sightings.
  void Assign(std::span<const Sighting> sightings, std::span<const ZoneDetection> zone_detections);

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

// One update's readings of all sensors against one floor's map, fused by multiplying their
// likelihoods.
class Measurements final : public Likelihood {
 public:
  // All three must outlive this.
  Measurements(const MapTables& map, const v1::Options& options, const Scans& scans)
      : map_(map),
        options_(options),
        scans_(scans),
        markers_(map, options),
        reflectors_(map.landmarks()) {}

  // Call it whenever the options have changed.
  void Configure(const Executor& executor);

  // Call it after each change of the scans.
  void Assign(std::span<const Sighting> sightings, std::span<const ZoneDetection> zone_detections,
              const ReflectorDepth& depth);

  // Chooses the beams that will weigh `particles`. Without any, no beam is skipped.
  void SelectBeams(PoseSpan particles = {});

  void AddLogLikelihoods(PoseSpan map_from_base, float* log_likelihoods) const override;
  double MeasurementCount() const override;
  double LogLikelihoodAt(const Pose& map_from_base) const;

  const View& view() const { return scans_.view(); }
  const Markers& markers() const { return markers_; }
  const Reflectors& reflectors() const { return reflectors_; }

  // Whether the lidars sent beams, and the map has little in their range at this pose.
  bool ExpectsNoReturns(const Pose& map_from_base) const;

 private:
  const MapTables& map_;
  const v1::Options& options_;
  const Scans& scans_;
  // Null under the beam model.
  std::shared_ptr<const LikelihoodField> field_;

  std::vector<Beam> weighing_beams_;
  Markers markers_;
  Reflectors reflectors_;
};

}  // namespace fleetloc
