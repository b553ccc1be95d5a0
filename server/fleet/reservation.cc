#include "server/fleet/reservation.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/filter/particle_filter.h"
#include "core/localizer/footprint.h"
#include "core/mapping/witness.h"
#include "server/fleet/flight_recorder.h"

namespace fleetloc::server {
namespace {

// The watchers' copy of the belief.
constexpr int64_t kSnapshotBytesPerParticle = 4 * sizeof(float);
constexpr int64_t kSnapshotBytes = 32 << 10;

int64_t BytesFor(const v1::Options& options, size_t floor_count, const FleetSettings& settings) {
  const Footprint footprint = Footprint::Of(options, floor_count);
  // Each thread is allowed the working memory of the default options anyway.
  const size_t usual_working_bytes = Footprint::Of(v1::Options::default_instance()).working_bytes;
  return footprint.lasting_bytes + std::max(footprint.working_bytes, usual_working_bytes) -
         usual_working_bytes + kSnapshotBytes + footprint.particles * kSnapshotBytesPerParticle +
         FlightRecorder::MostBytes(settings.recorder_bytes(), footprint.saved_bytes) +
         (settings.gather_evidence ? Witness::kMaxBytes : 0) + Demand::kTransitAllowanceBytes;
}

}  // namespace

absl::Status Demand::AddOptions(const v1::Options& options, size_t floor_count,
                                const FleetSettings& settings) {
  if (const int64_t particles = CountRange::From(options).max; particles > settings.max_particles) {
    const bool by_max = particles == options.particles().max_count();
    return absl::ResourceExhaustedError(
        absl::StrCat("particles.", by_max ? "max" : "min", "_count is ", particles,
                     "; the server's limit is ", settings.max_particles, " (--max-particles)"));
  }
  for_options_bytes = std::max(for_options_bytes, BytesFor(options, floor_count, settings));
  return absl::OkStatus();
}

void Demand::AddUpdate(int64_t request_bytes, int64_t stage_particles) {
  constexpr int64_t kUsualRequestBytes = Footprint::kUsualBeams * sizeof(float) + 1024;
  // Its beams, and what it adds to each stretch of the recorder.
  constexpr int64_t kBytesPerRequestByte = Footprint::kBytesPerBeam / sizeof(float) + 2;
  for_requests_bytes =
      std::max(for_requests_bytes, (request_bytes - kUsualRequestBytes) * kBytesPerRequestByte);
  for_stages_bytes = std::max(for_stages_bytes, stage_particles * kStageBytesPerParticle);
}

Reservation::Reservation(Resources& resources)
    : usual_bytes_(
          BytesFor(v1::Options::default_instance(), /*floor_count=*/1, resources.settings)),
      slot_(resources.sessions),
      usual_memory_(resources.memory_bytes),
      extra_memory_(resources.memory_bytes, Need::kExtra) {}

absl::Status Reservation::Cover(const Demand& demand) {
  if (demand.bytes() <= held_bytes_) return absl::OkStatus();
  absl::Status status = slot_.Reserve(1);
  if (status.ok()) status = usual_memory_.Reserve(std::min(demand.bytes(), usual_bytes_));
  if (status.ok()) status = extra_memory_.Reserve(demand.bytes() - usual_bytes_);
  Settle(status.ok() ? demand : Demand{held_bytes_});
  return status;
}

void Reservation::Settle(const Demand& demand) {
  held_bytes_ = demand.bytes();
  slot_.Settle(held_bytes_ > 0 ? 1 : 0);
  usual_memory_.Settle(std::min(held_bytes_, usual_bytes_));
  extra_memory_.Settle(std::max<int64_t>(held_bytes_ - usual_bytes_, 0));
}

}  // namespace fleetloc::server
