#include "server/fleet/cost.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace fleetloc::server {
namespace {

// Rough figures: they only choose a lane and catch the absurd.
constexpr double kParticleNs = 20;
constexpr double kFieldLookUpNs = 0.5;
constexpr double kCastRayNs = 25;
constexpr double kLandmarkNs = 2;
constexpr double kZoneNs = 10;
constexpr double kRangeNs = 50;
// A sighting without an id is held against the landmarks nearby, not against all of a large map's.
constexpr size_t kLandmarksNearby = 1000;
constexpr uint32_t kFewHypotheses = 4;
constexpr double kLightNs = 1e6;
constexpr double kAbsurdNs = 1e10;

// The particles with their working arrays, a watcher's copy and the recorder's two.
constexpr int64_t kBytesPerParticle = 128;
constexpr int64_t kBytesPerSession = 64 << 10;

Effort EffortOfTime(double time_ns) {
  return time_ns <= kLightNs ? Effort::kLight : Effort::kHeavy;
}

}  // namespace

absl::StatusOr<int64_t> SessionBytes(const v1::Options& options, const FleetSettings& settings) {
  const int64_t particles = options.particles().max_count();
  if (particles > settings.max_particles) {
    return absl::ResourceExhaustedError(absl::StrCat("particles.max_count is ", particles,
                                                     "; the server's limit is ",
                                                     settings.max_particles, " (--max-particles)"));
  }
  return kBytesPerSession + particles * kBytesPerParticle + (int64_t{settings.recorder_kb} << 10);
}

Effort EffortOf(const v1::Options& options) {
  return EffortOfTime(options.particles().max_count() * kParticleNs);
}

absl::StatusOr<Effort> EffortOf(const v1::UpdateRequest& request, const v1::Options& options,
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
  const double time_ns = options.particles().max_count() * particle_ns + ranges * kRangeNs;
  // Each hypothesis costs what a tracking robot does.
  const bool undecided =
      last.state != State::kTracking && last.diagnostics.hypothesis_count > kFewHypotheses;
  if (time_ns < kAbsurdNs) return undecided ? Effort::kHeavy : EffortOfTime(time_ns);
  return absl::ResourceExhaustedError(absl::StrFormat(
      "the update could take %.0f s, and the limit is %.0f s; lower particles.max_count or "
      "scan.max_beams, or send fewer sightings",
      time_ns * 1e-9, kAbsurdNs * 1e-9));
}

}  // namespace fleetloc::server
