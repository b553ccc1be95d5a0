#include "core/localizer/measurements.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "core/base/lanes.h"

#include "core/search/alignment_cost.h"
#include "core/search/box_costs.h"
#include "core/sensor/beam_model.h"
#include "fleetloc/v1/options.pb.h"

namespace fleetloc {

absl::Status CheckSensorsAgainstMap(const Observation& observation, const MapLayers& layers,
                                    const MapTables& map) {
  if (!observation.scans.empty() && !map.has_walls()) {
    return absl::FailedPreconditionError(
        "the update has scans, but the map has no grid or floor plan");
  }
  if (!observation.sightings.empty() && layers.landmarks.empty()) {
    return absl::FailedPreconditionError("the update has sightings, but the map has no landmarks");
  }
  for (const ZoneDetection& detection : observation.zone_detections) {
    if (map.zones().HasKind(detection.kind)) continue;
    return absl::FailedPreconditionError(absl::StrFormat(
        "the update has a zone detection of kind \"%s\", but the map has no zones of that kind",
        detection.kind));
  }
  return absl::OkStatus();
}

void Measurements::Configure(const Executor& executor) {
  const bool needed =
      map_.has_walls() && options_.scan().model() == v1::ScanOptions::MODEL_LIKELIHOOD_FIELD;
  field_ = needed ? map_.FieldFor(EndPointDensity::From(options_.scan()), executor) : nullptr;
}

void Measurements::Assign(const Observation& observation, const Twist& velocity,
                          float crowd_share) {
  // The thicker the crowd, the further out returns are distrusted. A little clutter is no crowd.
  const double crowd_range_m = std::clamp(7 * (crowd_share - 0.08), 0.0, 2.0);
  const v1::ScanOptions& scan = options_.scan();
  lidar_reported_ = !observation.scans.empty();
  beams_.Assign(observation.scans, velocity,
                {scan.min_range_m(), scan.max_range_m(), crowd_range_m});
  // The plain filter needs them only to tell the state, for which a few are enough.
  constexpr size_t kBeamsForState = 24;
  const bool plain = !options_.refinement().enabled() &&
                     options_.recovery().method() != v1::RecoveryOptions::METHOD_SEARCH;
  beams_.SelectDistinct(plain ? kBeamsForState : kMaxSearchPoints, distinct_beams_);
  sightings_ = observation.sightings;
  std::erase_if(sightings_,
                [&](const Sighting& sighting) { return !map_.landmarks().Knows(sighting); });
  zone_detections_ = observation.zone_detections;
}

float Measurements::CrowdedShare(const Pose& map_from_base) const {
  constexpr float kCloseM = 3;
  const auto [x_m, y_m, weights] = points();
  const HitTolerance tolerance = AlignedTolerance(map_.walls());
  in_open_.resize(weights.size());
  MarkPointsInOpen(map_.walls(), points(), map_from_base, tolerance.constant_m, 2 * tolerance.per_m,
                   in_open_.data());
  int returns = 0;
  int crowded = 0;
  for (size_t i = 0; i < weights.size(); ++i) {
    returns += weights[i] > 0;
    crowded += in_open_[i] > 0 && x_m[i] * x_m[i] + y_m[i] * y_m[i] < kCloseM * kCloseM;
  }
  return static_cast<float>(crowded) / returns;
}

std::vector<Beam> Measurements::BeamsToShow() const {
  constexpr size_t kMostShown = 360;
  std::vector<Beam> shown;
  beams_.SelectEvenly(kMostShown, /*returns_only=*/true, shown);
  return shown;
}

void Measurements::SelectBeams(PoseSpan particles) {
  const v1::ScanOptions& scan = options_.scan();
  if (field_ != nullptr && options_.refinement().enabled() &&
      scan.max_beams() <= kMaxSearchPoints) {
    weighing_beams_.assign(distinct_beams_.begin(), distinct_beams_.end());
    ThinEvenly(scan.max_beams(), weighing_beams_);
  } else {
    beams_.SelectEvenly(scan.max_beams(), /*returns_only=*/field_ != nullptr, weighing_beams_);
  }
  if (field_ != nullptr && scan.skip_beams()) {
    SkipUnexplainedBeams(map_.walls(), scan, particles, weighing_beams_);
  }
}

void Measurements::AddLogLikelihoods(PoseSpan map_from_base, float* log_likelihoods) const {
  AddMarkerLogLikelihoods(map_from_base, log_likelihoods);
  const v1::ScanOptions& scan = options_.scan();
  const IndexedFloorPlan* const plan = map_.floor_plan();
  if (weighing_beams_.empty()) {
    // Nothing to add.
  } else if (field_ != nullptr) {
    field_->AddLogLikelihoods(weighing_beams_, scan.exponent(), map_from_base, log_likelihoods);
  } else if (plan != nullptr) {
    BeamModel(scan).AddLogLikelihoods(*plan, weighing_beams_, scan.exponent(), map_from_base,
                                      log_likelihoods);
  } else {
    BeamModel(scan).AddLogLikelihoods(map_.walls(), weighing_beams_, scan.exponent(), map_from_base,
                                      log_likelihoods);
  }

  if (!scan.exclude_walls() || !map_.has_walls()) return;
  for (size_t i = 0; i < map_from_base.size; ++i) {
    if (map_.IsInWall(map_from_base[i].position())) log_likelihoods[i] = -INFINITY;
  }
}

void Measurements::AddMarkerLogLikelihoods(PoseSpan map_from_base, float* log_likelihoods) const {
  if (!sightings_.empty()) {
    map_.landmarks().AddLogLikelihoods(sightings_, options_.landmarks(), map_from_base,
                                       log_likelihoods);
  }
  if (!zone_detections_.empty()) {
    map_.zones().AddLogLikelihoods(zone_detections_, options_.zones(), map_from_base,
                                   log_likelihoods);
  }
}

double Measurements::MeasurementCount() const {
  return options_.scan().exponent() * weighing_beams_.size() + sightings_.size() +
         zone_detections_.size();
}

double Measurements::MarkerLogLikelihood(const Pose& map_from_base) const {
  const float zeros[kMaxLanes] = {};
  const float yaws_rad[kMaxLanes] = {static_cast<float>(map_from_base.yaw_rad)};
  float log_likelihoods[kMaxLanes] = {};
  AddMarkerLogLikelihoods({map_from_base.position(), zeros, zeros, yaws_rad, 1}, log_likelihoods);
  return log_likelihoods[0];
}

float Measurements::ExplainedSightings(const Pose& map_from_base) const {
  const auto explained = std::ranges::count_if(sightings_, [&](const Sighting& sighting) {
    return map_.landmarks().Explains(sighting, options_.landmarks(), map_from_base);
  });
  return static_cast<float>(explained) / sightings_.size();
}

}  // namespace fleetloc
