#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "fleetloc/v1/options.pb.h"
#include "server/base/quota.h"
#include "server/fleet/resources.h"

namespace fleetloc::server {

// What a session in memory has asked for since its filter was made. Arrays keep their size, so none
// of it goes down again.
struct Demand {
  // For a robot's calls while they wait, run and are answered.
  static constexpr int64_t kTransitAllowanceBytes = 192 << 10;

  // Returns ResourceExhausted for more particles than the server allows.
  absl::Status AddOptions(const v1::Options& options, size_t floor_count,
                          const FleetSettings& settings);
  // With `stage_particles` in each stage of the reply, which is kept for a repeat.
  void AddUpdate(int64_t request_bytes, int64_t stage_particles);

  int64_t bytes() const { return for_options_bytes + for_requests_bytes + for_stages_bytes; }

  int64_t for_options_bytes = 0;
  int64_t for_requests_bytes = 0;
  int64_t for_stages_bytes = 0;
};

// The three stages of a reply hold four floats for each particle.
inline constexpr int64_t kStageBytesPerParticle = 3 * 4 * sizeof(float);

// A session's share of the server: its place among the sessions, and the most memory that it can
// come to need. So no update of it fails for what others have taken.
class Reservation {
 public:
  explicit Reservation(Resources& resources);

  // Grows to `demand`, or returns ResourceExhausted and stays as it was.
  absl::Status Cover(const Demand& demand);
  // Shrinks to it. An empty demand gives all back.
  void Settle(const Demand& demand);

 private:
  // What a session with default options takes.
  const int64_t usual_bytes_;
  int64_t held_bytes_ = 0;
  Lease slot_;
  Lease usual_memory_;
  Lease extra_memory_;
};

}  // namespace fleetloc::server
