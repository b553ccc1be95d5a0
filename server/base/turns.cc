#include "server/base/turns.h"

#include <future>
#include <memory>
#include <utility>

namespace fleetloc::server {

bool Turns::TryTake() {
  const MutexLock lock(mutex_);
  return !std::exchange(taken_, true);
}

void Turns::Take() {
  if (TryTake()) return;
  const auto mine = std::make_shared<std::promise<void>>();
  const std::future<void> ready = mine->get_future();
  TakeThen([mine] { mine->set_value(); });
  ready.wait();
}

void Turns::TakeThen(std::function<void()> start) {
  {
    const MutexLock lock(mutex_);
    if (std::exchange(taken_, true)) return waiting_.push_back(std::move(start));
  }
  start();
}

void Turns::Release() {
  std::function<void()> next;
  {
    const MutexLock lock(mutex_);
    taken_ = !waiting_.empty();
    if (!taken_) return;
    next = std::move(waiting_.front());
    waiting_.pop_front();
  }
  next();
}

}  // namespace fleetloc::server
