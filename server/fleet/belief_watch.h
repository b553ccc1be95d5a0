#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "absl/status/statusor.h"
#include "fleetloc/v1/localization.pb.h"
#include "server/fleet/session.h"

namespace fleetloc::server {

// One watcher's view of a session. The watcher pulls: a snapshot is taken, on its thread, only when
// it asks for one, so a watcher that does not read costs the session nothing.
class BeliefWatch {
 public:
  BeliefWatch(std::shared_ptr<Session> session, v1::GetBeliefRequest request, Resources& resources)
      : session_(std::move(session)), request_(std::move(request)), resources_(&resources) {}

  // The present belief at first, then the newest one. Empty if there is none newer in time.
  absl::StatusOr<std::optional<v1::Belief>> Next(std::chrono::milliseconds timeout);

 private:
  std::shared_ptr<Session> session_;
  v1::GetBeliefRequest request_;
  Resources* resources_;
  // For the belief that Next returned last.
  Lease memory_;
  uint64_t seen_version_ = 0;
  std::chrono::steady_clock::time_point last_look_;
};

}  // namespace fleetloc::server
