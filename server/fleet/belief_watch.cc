#include "server/fleet/belief_watch.h"

#include "core/base/status_macros.h"

namespace fleetloc::server {

absl::StatusOr<std::optional<v1::Belief>> BeliefWatch::Next(std::chrono::milliseconds timeout) {
  memory_ = {};
  const bool changed = session_->bulletin().WaitForChange(seen_version_, timeout);
  const auto now = std::chrono::steady_clock::now();
  if (!changed && now - last_look_ < std::chrono::seconds(1)) return std::nullopt;
  last_look_ = now;
  // A session that is silent here may be running on another replica.
  FLEETLOC_ASSIGN_OR_RETURN(const std::shared_ptr<const Snapshot> snapshot,
                            session_->Observe(request_.include_scan(), /*ask_store=*/!changed));
  if (std::exchange(seen_version_, snapshot->version) == snapshot->version) return std::nullopt;
  FLEETLOC_ASSIGN_OR_RETURN(memory_, resources_->Borrow(BytesToDescribe(*snapshot, request_)));
  return DescribeBelief(*snapshot, request_);
}

}  // namespace fleetloc::server
