#include "server/fleet/change_feed.h"

#include <thread>

namespace fleetloc::server {

void ChangeFeed::Poll(absl::FunctionRef<void(const Changes&)> react) {
  const Clock::time_point asked_at = Clock::now();
  const absl::StatusOr<Changes> changes = store_.TakeChanges();
  if (changes.ok()) react(*changes);
  const MutexLock lock(mutex_);
  if (changes.ok()) asked_at_ = asked_at;
  store_is_silent_ = !changes.ok();
  polled_.notify_all();
}

bool ChangeFeed::MayTrustMemory() const {
  return !store_.shared() || store_is_silent_ || IsFresh();
}

bool ChangeFeed::AwaitPoll() {
  // What a robot loses, once, when the store stops answering.
  constexpr std::chrono::milliseconds kPatience(300);
  const Clock::time_point give_up = Clock::now() + kPatience;
  MutexLock lock(mutex_);
  while (!MayTrustMemory()) {
    if (!lock.WaitUntil(polled_, give_up)) store_is_silent_ = true;
  }
  return !store_is_silent_;
}

void ChangeFeed::AwaitOtherReplicas() const {
  if (store_.shared()) std::this_thread::sleep_for(kTrustedFor);
}

}  // namespace fleetloc::server
