#pragma once

#include <functional>
#include <list>
#include <mutex>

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
  std::mutex mutex_;
  bool taken_ = false;
  std::list<std::function<void()>> waiting_;
};

}  // namespace fleetloc::server
