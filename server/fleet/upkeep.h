#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "server/base/mutex.h"
#include "server/fleet/session_table.h"

namespace fleetloc::server {

// What a server does by itself, on threads of its own. Thread-safe.
class Upkeep {
 public:
  Upkeep(Resources& resources, MapCatalog& maps, SessionTable& sessions);
  // Checkpoints every session and hands over its pass. No call may be under way.
  ~Upkeep();

  // Checkpoints the sessions that have changed, and unloads the idle ones.
  void Maintain();
  // Erases the deleted maps and the dropped versions that no session needs any more.
  absl::Status EraseUnusedMaps();

  uint64_t failed_checkpoints() const { return failed_checkpoints_; }

 private:
  using Clock = std::chrono::steady_clock;

  void MaintainIfDue();
  void WriteCheckpoints(std::span<const std::shared_ptr<Session>> sessions)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void MoveSessionsToNewVersions();
  void ExpireSessions();
  void ReturnFreedMemory();
  void FollowChanges(const Changes& changes);

  Resources& resources_;
  MapCatalog& maps_;
  SessionTable& sessions_;
  const Clock::time_point started_at_ = Clock::now();
  std::atomic<uint64_t> failed_checkpoints_ = 0;
  std::atomic<bool> ending_ = false;

  Mutex mutex_;
  absl::Status checkpoint_status_ ABSL_GUARDED_BY(mutex_);
  // Each belongs to one of the threads.
  int ticks_ = 0;
  bool moves_fail_ = false;
  int64_t trimmed_bytes_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace fleetloc::server
