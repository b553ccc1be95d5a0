#include "core/localizer/measurements.h"

#include <algorithm>
#include <cmath>

#include "core/base/lanes.h"
#include "core/map/ray_casting.h"
#include "core/search/box_costs.h"
#include "core/sensor/beam_model.h"
#include "fleetloc/v1/options.pb.h"

namespace fleetloc {
namespace {

// `add` adds log-likelihoods to an array, as Likelihood does.
double AtOnePose(const Pose& map_from_base, const auto& add) {
  const float zeros[kMaxLanes] = {};
  const float yaws_rad[kMaxLanes] = {static_cast<float>(map_from_base.yaw_rad)};
  float log_likelihoods[kMaxLanes] = {};
  add(PoseSpan{map_from_base.position(), zeros, zeros, yaws_rad, 1}, log_likelihoods);
  return log_likelihoods[0];
}

}  // namespace

void Markers::Assign(std::span<const Sighting> sightings,
                     std::span<const ZoneDetection> zone_detections) {
  sightings_.assign(sightings.begin(), sightings.end());
  // An id that only another floor has speaks against this one. A sighting without an id says
  // nothing where the map lists no landmarks.
  std::erase_if(sightings_, [&](const Sighting& sighting) {
    return !sighting.id && !map_.landmarks().Knows(sighting);
  });
  zone_detections_.assign(zone_detections.begin(), zone_detections.end());
}

void Markers::AddLogLikelihoods(PoseSpan map_from_base, float* log_likelihoods) const {
  if (!sightings_.empty()) {
    map_.landmarks().AddLogLikelihoods(sightings_, options_.landmarks(), map_from_base,
                                       log_likelihoods);
  }
  if (!zone_detections_.empty()) {
    map_.zones().AddLogLikelihoods(zone_detections_, options_.zones(), map_from_base,
                                   log_likelihoods);
  }
}

bool Markers::has_news() const {
  return has_sightings() || std::ranges::any_of(zone_detections_, &ZoneDetection::detected);
}

float Markers::ExplainedSightings(const Pose& map_from_base) const {
  const auto explained = std::ranges::count_if(sightings_, [&](const Sighting& sighting) {
    return map_.landmarks().Explains(sighting, options_.landmarks(), map_from_base);
  });
  return static_cast<float>(explained) / sightings_.size();
}

double Markers::SightingEvidence(const Pose& map_from_base) const {
  // One sighting in twenty misses at the true pose, and one in twenty fits a wrong one.
  constexpr double kLogRatio = 3;
  if (sightings_.empty()) return 0;
  return kLogRatio * sightings_.size() * (2 * ExplainedSightings(map_from_base) - 1);
}

double Markers::ZoneEvidence(const Pose& map_from_base) const {
  if (zone_detections_.empty()) return 0;
  const auto add = [&](PoseSpan poses, float* log_likelihoods) {
    map_.zones().AddLogLikelihoods(zone_detections_, options_.zones(), poses, log_likelihoods);
  };
  // A rate of 0 or 1 makes a likelihood zero.
  const auto at = [&](const Pose& pose) { return std::max(AtOnePose(pose, add), -10.0); };
  return at(map_from_base) - at({.x_m = 1e12});
}

void Measurements::Configure(const Executor& executor) {
  const bool needed =
      map_.has_walls() && options_.scan().model() == v1::ScanOptions::MODEL_LIKELIHOOD_FIELD;
  field_ = needed ? map_.FieldFor(EndPointDensity::From(options_.scan()), executor) : nullptr;
}

void Measurements::Assign(std::span<const Sighting> sightings,
                          std::span<const ZoneDetection> zone_detections,
                          const ReflectorDepth& depth) {
  markers_.Assign(sightings, zone_detections);
  const bool has_landmarks = !map_.landmarks().positions().empty();
  reflectors_.Assign(has_landmarks ? scans_.glints() : std::span<const Glint>(), depth);
}

bool Measurements::ExpectsNoReturns(const Pose& map_from_base) const {
  std::vector<Beam> beams;
  scans_.beams().SelectEvenly(16, /*returns_only=*/false, beams);
  const size_t expected = std::ranges::count_if(beams, [&](const Beam& beam) {
    const Pose ray{beam.start_x_m, beam.start_y_m,
                   std::atan2(beam.end_y_m - beam.start_y_m, beam.end_x_m - beam.start_x_m)};
    const double sure_range_m = 0.8 * beam.max_range_m;
    return CastRay(map_.walls(), map_from_base * ray, beam.max_range_m) < sure_range_m;
  });
  return 4 * expected < beams.size();
}

void Measurements::SelectBeams(PoseSpan particles) {
  const v1::ScanOptions& scan = options_.scan();
  if (field_ != nullptr && options_.refinement().enabled() &&
      scan.max_beams() <= kMaxSearchPoints) {
    const std::span<const Sample> samples = view().samples();
    weighing_beams_.resize(std::min<size_t>(scan.max_beams(), samples.size()));
    for (size_t i = 0; i < weighing_beams_.size(); ++i) {
      weighing_beams_[i] = samples[SpreadIndex(i, weighing_beams_.size(), samples.size())].beam;
    }
  } else {
    scans_.beams().SelectEvenly(scan.max_beams(), /*returns_only=*/field_ != nullptr,
                                weighing_beams_);
  }
  if (field_ != nullptr && scan.skip_beams() && particles.size > 0) {
    SkipUnexplainedBeams(map_.walls(), scan, particles, weighing_beams_);
  }
}

void Measurements::AddLogLikelihoods(PoseSpan map_from_base, float* log_likelihoods) const {
  markers_.AddLogLikelihoods(map_from_base, log_likelihoods);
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

double Measurements::MeasurementCount() const {
  return options_.scan().exponent() * weighing_beams_.size() + markers_.MeasurementCount();
}

double Measurements::LogLikelihoodAt(const Pose& map_from_base) const {
  return AtOnePose(map_from_base, [&](PoseSpan poses, float* log_likelihoods) {
    AddLogLikelihoods(poses, log_likelihoods);
  });
}

}  // namespace fleetloc
