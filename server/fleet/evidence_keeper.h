#pragma once

#include <atomic>
#include <chrono>
#include <span>
#include <thread>
#include <vector>

#include "absl/status/status.h"
#include "server/base/mutex.h"
#include "server/fleet/map_catalog.h"
#include "server/fleet/resources.h"

namespace fleetloc::server {

// Adds the passes that wait in the queue to the evidence in the store, every few seconds and in the
// background. It keeps none of it in memory. Thread-safe.
class EvidenceKeeper {
 public:
  EvidenceKeeper(Resources& resources, MapCatalog& maps);
  // Stores what still waits.
  ~EvidenceKeeper();

  // Returns once the passes that were waiting are stored, or have been dropped. They go on waiting
  // while the store is out of reach.
  void Flush();
  // Has the evidence of deleted names erased soon.
  void NoteDeletedName() { sweep_is_due_ = true; }

 private:
  using Clock = std::chrono::steady_clock;

  void Tick();
  absl::Status StoreAll(std::vector<QueuedPass> passes);
  // The passes are all of one name. Takes those that it has stored off the front.
  absl::Status StoreSome(std::span<QueuedPass>& passes, const LoadedMap& present);

  Resources& resources_;
  MapCatalog& maps_;
  std::atomic<bool> sweep_is_due_ = true;
  // Held for a round, so that a flush also waits for the one under way.
  Mutex mutex_;
  bool is_failing_ ABSL_GUARDED_BY(mutex_) = false;
  // Belongs to the thread.
  Clock::time_point swept_at_;
  std::jthread thread_;
};

}  // namespace fleetloc::server
