#pragma once

#include <functional>
#include <list>

#include "server/base/mutex.h"

namespace fleetloc::server {

// A first-come, first-served lock that belongs to a piece of work instead of a thread: the work
// can wait for it without blocking, and carry it from one thread to another.
class Turns {
 public:
  // Takes the turn if nobody has it.
  bool TryTake();

  // Blocks until the turn is the caller's.
  void Take();

  // Calls `start` with the turn taken: at once if it is free, else from the Release that passes it
  // on. So `start` must be quick.
  void TakeThen(std::function<void()> start);

  void Release();

 private:
  Mutex mutex_;
  bool taken_ ABSL_GUARDED_BY(mutex_) = false;
  std::list<std::function<void()>> waiting_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace fleetloc::server
