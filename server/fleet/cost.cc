#include "server/fleet/cost.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "core/localizer/footprint.h"

namespace fleetloc::server {
namespace {

constexpr double kParticleNs = 20;
constexpr double kFieldLookUpNs = 0.5;
constexpr double kCastRayNs = 25;
constexpr double kLandmarkNs = 2;
constexpr double kZoneNs = 10;
constexpr double kRangeNs = 50;
constexpr double kReflectorsNs = 3e5;
// A sighting without an id is held against the landmarks nearby, not against all of a large map's.
constexpr size_t kLandmarksNearby = 1000;
constexpr uint32_t kFewHypotheses = 4;
constexpr uint32_t kUsualHypotheses = 32;
constexpr double kLightNs = 1e6;
constexpr double kAbsurdNs = 1e10;
constexpr double kSearchedSquareMetreNs = 500;
constexpr double kSearchedBoxNs = 200;

Effort EffortOfTime(double time_ns) {
  return {time_ns <= kLightNs ? Effort::Kind::kLight : Effort::Kind::kHeavy, time_ns};
}

}  // namespace

Effort EffortToStart(const v1::Options& options) {
  return EffortOfTime(Footprint::Of(options).particles * kParticleNs);
}

Effort EffortToSearch(const v1::Options& options, double free_area_m2) {
  const uint32_t budget = options.recovery().search_budget();
  const bool is_usual = budget <= v1::RecoveryOptions::default_instance().search_budget();
  return {is_usual ? Effort::Kind::kLight : Effort::Kind::kHeavy,
          free_area_m2 * kSearchedSquareMetreNs + budget * kSearchedBoxNs};
}

absl::StatusOr<Effort> EffortToTrack(const v1::UpdateRequest& request, const v1::Options& options,
                                     const MapLayers& map, const Estimate& last) {
  uint32_t ranges = 0;
  for (const v1::Scan& scan : request.scans()) ranges += scan.ranges_m_size();
  const bool casts = options.scan().model() == v1::ScanOptions::MODEL_BEAM;
  double particle_ns =
      kParticleNs + request.zone_detections_size() * kZoneNs +
      std::min(ranges, options.scan().max_beams()) * (casts ? kCastRayNs : kFieldLookUpNs);
  for (const v1::Sighting& sighting : request.sightings()) {
    particle_ns +=
        kLandmarkNs * (sighting.has_id() ? 1 : std::min(map.landmarks.size(), kLandmarksNearby));
  }
  const auto has_intensities = [](const v1::Scan& scan) { return !scan.intensities().empty(); };
  const bool may_glint =
      !map.landmarks.empty() && std::ranges::any_of(request.scans(), has_intensities);
  const double time_ns = Footprint::Of(options).particles * particle_ns + ranges * kRangeNs +
                         (may_glint ? kReflectorsNs : 0);
  if (time_ns >= kAbsurdNs) {
    return absl::ResourceExhaustedError(absl::StrFormat(
        "the update could take %.0f s, and the limit is %.0f s; lower particles.max_count or "
        "scan.max_beams, or send fewer sightings",
        time_ns * 1e-9, kAbsurdNs * 1e-9));
  }
  // Each hypothesis can cost as much, though those of a tracking robot hardly ever do.
  const uint32_t hypotheses = std::max(last.diagnostics.hypothesis_count, 1U);
  const uint32_t few = last.state == State::kTracking ? kUsualHypotheses : kFewHypotheses;
  Effort effort = EffortOfTime(time_ns);
  if (effort.kind == Effort::Kind::kLight && hypotheses > few) {
    effort.kind = Effort::Kind::kUndecided;
  }
  effort.time_ns *= hypotheses;
  return effort;
}

}  // namespace fleetloc::server
