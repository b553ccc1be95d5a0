#pragma once

#include <mutex>

#include "core/base/executor.h"
#include "server/base/thread_pool.h"

namespace fleetloc::server {

// Threads by kind of work, so that no slow kind queues ahead of a quick one, and the operating
// system prefers robots that are driving. A session has one task in them at most. As an Executor,
// it splits only heavy work.
class Lanes final : public Executor {
 public:
  explicit Lanes(int threads);

  void ParallelFor(int count, absl::FunctionRef<void(int)> task) const override;

  // Whoever holds this may do a light update on the transport's thread, which saves the hand-off
  // to `tracking`. With one holder at a time, the transport always has another thread for its own
  // work.
  std::mutex borrowed_thread;
  // Lend a hand with the loops of `heavy`.
  ThreadPool helpers;
  // Light updates.
  ThreadPool tracking;
  // The searches by which a tracking robot makes sure of its place.
  ThreadPool recheck;
  // Those of the other robots.
  ThreadPool search;
  // Updates of robots that follow many places.
  ThreadPool undecided;
  // Large filters and searches, and the preparation of maps. It has more threads than cores, so
  // that the operating system shares those between long tasks and none waits for another's end.
  ThreadPool heavy;
  // Calls that must wait for the store.
  ThreadPool store;
};

}  // namespace fleetloc::server
