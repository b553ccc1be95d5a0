#pragma once

#include <atomic>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "core/mapping/pass.h"
#include "server/base/mutex.h"
#include "server/base/quota.h"
#include "server/schema/stored.pb.h"

namespace fleetloc::server {

struct QueuedPass {
  std::string session;
  stored::Floor floor;
  Pass pass;
  Lease memory;
};

// Takes what robots have seen from their sessions to the EvidenceKeeper. A pass that finds no room
// is dropped, because evidence matters less than a robot that waits. Thread-safe.
class PassQueue {
 public:
  static constexpr int64_t kMaxBytes = 64 << 20;

  explicit PassQueue(Quota& memory_bytes) : memory_bytes_(memory_bytes) {}

  void Push(const std::string& session, const stored::Floor& floor, Pass pass);
  // In the order in which they came.
  std::vector<QueuedPass> TakeAll();
  bool empty() const;

  // Passes that were dropped here, or that the keeper could not store.
  uint64_t dropped() const { return dropped_; }
  void CountDropped(size_t passes) { dropped_ += passes; }

 private:
  Quota& memory_bytes_;
  std::atomic<uint64_t> dropped_ = 0;
  mutable Mutex mutex_;
  std::vector<QueuedPass> passes_ ABSL_GUARDED_BY(mutex_);
  std::set<std::string> sessions_ ABSL_GUARDED_BY(mutex_);
  int64_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace fleetloc::server
