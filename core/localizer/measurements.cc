#include "core/localizer/measurements.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "core/base/lanes.h"
#include "core/base/tune.h"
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
  static TUNE(kCrowdR, 7);
  static TUNE(kCrowdMin, 0.08);
  static TUNE(kCrowdMax, 2);
  beams_.Assign(observation.scans, velocity,
                {options_.scan().min_range_m(), options_.scan().max_range_m(),
                 std::clamp<double>((crowd_share - kCrowdMin) * kCrowdR, 0, kCrowdMax)});
  beams_.SelectDistinct(kMaxSearchPoints, distinct_beams_);
  sightings_ = observation.sightings;
  std::erase_if(sightings_,
                [&](const Sighting& sighting) { return !map_.landmarks().Knows(sighting); });
  zone_detections_ = observation.zone_detections;
}

float Measurements::ShareInOpen(const Pose& map_from_base) const {
  const WeightedPoints p = points();
  std::vector<float> marks(p.weights.size());
  MarkPointsInOpen(map_.walls(), p, map_from_base, 0.12, 0.01, marks.data());
  int open = 0, all = 0;
  for (size_t i = 0; i < marks.size(); ++i) {
    all += p.weights[i] > 0;
    open += marks[i] > 0 && p.x_m[i] * p.x_m[i] + p.y_m[i] * p.y_m[i] < 9;
  }
  return 1.0F * open / all;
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
