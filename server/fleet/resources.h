#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

#include "server/base/quota.h"
#include "server/fleet/change_feed.h"
#include "server/fleet/lanes.h"
#include "server/fleet/pass_queue.h"
#include "server/fleet/settings.h"
#include "server/store/store.h"

namespace fleetloc::server {

// The refusal for the setting --max-WHAT.
std::string AtLimit(int64_t limit, const char* what);

inline absl::Status ShuttingDown() { return absl::UnavailableError("the server is shutting down"); }

// What all maps and sessions share.
struct Resources {
  // Zero threads: one for each core.
  Resources(int threads, const FleetSettings& fleet_settings, std::unique_ptr<Store> opened_store);

  // Memory for as long as a call lasts. It comes out of `allowance`, which was set aside
  // beforehand, if it fits there. So a usual call goes through however full the server is.
  absl::StatusOr<Lease> Borrow(Quota& allowance, int64_t bytes);
  // The same for the calls other than Update, which share one allowance.
  absl::StatusOr<Lease> Borrow(int64_t bytes);

  const FleetSettings settings;
  const std::unique_ptr<Store> store;
  ChangeFeed changes;
  Quota memory_bytes;
  Quota call_allowance_bytes;
  Quota sessions;
  Quota watchers;
  Quota queued_calls;
  PassQueue passes{memory_bytes};
  // Set while a session in memory may be on an earlier version of a name that it follows.
  std::atomic<bool> sessions_may_lag = false;
  // Set for a checkpoint that should not wait for the next round.
  std::atomic<bool> checkpoint_is_urgent = false;
  // Set when the server must stop, and has given the calls their time.
  std::atomic<bool> stopping = false;
  // Last, because its tasks hold leases on the quotas.
  Lanes lanes;
};

}  // namespace fleetloc::server
