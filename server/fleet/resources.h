#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "core/base/executor.h"
#include "server/base/quota.h"
#include "server/base/thread_pool.h"
#include "server/fleet/settings.h"
#include "server/store/store.h"

namespace fleetloc::server {

// Threads by kind of work, so that no slow kind queues ahead of a quick one. The operating system
// prefers tracking to heavy work and searches. As an Executor, it splits only heavy work.
class Lanes final : public Executor {
 public:
  explicit Lanes(int threads);

  void ParallelFor(int count, absl::FunctionRef<void(int)> task) const override;

  // Whoever holds this may do a light update on the transport's thread, which saves the hand-off
  // to `tracking`. With one holder at a time, the transport always has another thread for its own
  // work.
  std::mutex borrowed_thread;
  // Light updates.
  ThreadPool tracking;
  // Half as many threads as the others.
  ThreadPool search;
  // Large filters, robots that follow many places, and the preparation of maps.
  ThreadPool heavy;
  // Updates that must wait for the store first.
  ThreadPool store;
};

// The refusal for the setting --max-WHAT.
std::string AtLimit(int64_t limit, const char* what);

// What all maps and sessions share.
struct Resources {
  // Zero threads: one for each core.
  Resources(int threads, const FleetSettings& fleet_settings, std::unique_ptr<Store> opened_store);

  const FleetSettings settings;
  const std::unique_ptr<Store> store;
  Quota memory_bytes;
  Quota sessions;
  Quota watchers;
  Quota queued_calls;
  // Set by a session's first update. Until that is stored, a restart would put the robot back at
  // the pose of its reset, with no odometry to go on from.
  std::atomic<bool> checkpoint_is_urgent = false;
  // Last, because its tasks hold leases on the quotas.
  Lanes lanes;
};

}  // namespace fleetloc::server
