#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>

#include "absl/functional/function_ref.h"
#include "server/base/mutex.h"
#include "server/store/store.h"

namespace fleetloc::server {

// Keeps replicas from acting on a session that another has changed, without a trip to the store for
// each update. It is a lease in time: a replica trusts its memory only for a moment after it last
// asked for changes, and whoever changes a session lets such a moment pass before it replies.
//
// A replica that the store does not answer goes on from memory, so that its robots can drive.
//
// Thread-safe.
class ChangeFeed {
 public:
  static constexpr std::chrono::milliseconds kPollPause{25};
  static constexpr std::chrono::milliseconds kTrustedFor{100};

  explicit ChangeFeed(Store& store) : store_(store) {}

  // For one thread. What `react` sets going must come before any later call of those sessions.
  void Poll(absl::FunctionRef<void(const Changes&)> react);

  // Whether an update may be served from memory.
  bool MayTrustMemory() const;
  // Waits a little for the next poll, and tells whether the store answered it.
  bool AwaitPoll();

  // Returns once every replica that hears the store knows of what was written before.
  void AwaitOtherReplicas() const;

 private:
  using Clock = std::chrono::steady_clock;

  bool IsFresh() const { return Clock::now() - asked_at_.load() < kTrustedFor; }

  Store& store_;
  // Of the last poll that was answered.
  std::atomic<Clock::time_point> asked_at_ = Clock::now();
  std::atomic<bool> store_is_silent_ = false;
  // Only orders the signal; the two above are read without it.
  Mutex mutex_;
  std::condition_variable polled_;
};

}  // namespace fleetloc::server
