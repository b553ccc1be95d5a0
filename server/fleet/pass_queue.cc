#include "server/fleet/pass_queue.h"

#include <utility>

namespace fleetloc::server {

void PassQueue::Push(const std::string& session, const stored::Floor& floor, Pass pass) {
  constexpr int64_t kEntryBytes = 1 << 10;
  const int64_t bytes = kEntryBytes + pass.MemoryBytes();
  absl::StatusOr<Lease> memory = Lease::Take(memory_bytes_, bytes, Need::kExtra);
  const MutexLock lock(mutex_);
  // The second half is for those who have nothing waiting, so that no session crowds them out.
  const int64_t room_bytes = sessions_.contains(session) ? kMaxBytes / 2 : kMaxBytes;
  if (!memory.ok() || bytes_ + bytes > room_bytes) return CountDropped(1);
  bytes_ += bytes;
  sessions_.insert(session);
  passes_.push_back({session, floor, std::move(pass), *std::move(memory)});
}

std::vector<QueuedPass> PassQueue::TakeAll() {
  const MutexLock lock(mutex_);
  bytes_ = 0;
  sessions_.clear();
  return std::exchange(passes_, {});
}

bool PassQueue::empty() const {
  const MutexLock lock(mutex_);
  return passes_.empty();
}

}  // namespace fleetloc::server
