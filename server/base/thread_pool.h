#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/base/executor.h"
#include "server/base/mutex.h"
#include "server/base/priority.h"

namespace fleetloc::server {

// Runs tasks by fair queueing: in the order in which they would end if all that wait shared the
// threads evenly. So a cheap task overtakes dear ones, but cannot starve them, and tasks of the
// same cost keep their order. Thread-safe.
//
// Not oneTBB, whose arenas share their threads, so that the system cannot prefer one to another,
// and whose locking ThreadSanitizer cannot see.
class ThreadPool final : public Executor {
 public:
  // `name` shows in top and gdb.
  explicit ThreadPool(int threads, Priority priority = Priority::kNormal,
                      const char* name = "pool");
  // Runs what is queued first.
  ~ThreadPool() override;

  // `cost` is in any unit, the same for all tasks of a pool.
  void Post(std::function<void()> task, double cost = 0) const;

  // Posts `task` and waits for it. Not for the pool's own threads.
  void Run(absl::FunctionRef<void()> task);

  // The caller works too, so a busy pool only makes it slower.
  void ParallelFor(int count, absl::FunctionRef<void(int)> task) const override;

  bool OwnsThisThread() const;

 private:
  struct Task {
    std::function<void()> run;
    double cost;
  };

  // Waits for one. Empty once the pool is stopping and all is done.
  std::function<void()> TakeTask();
  void Linger() const;
  void Work();

  // Mutable because Executor lends threads through a const reference.
  mutable Mutex mutex_;
  mutable std::condition_variable wake_;
  // By the value of `service_` at which each would end.
  mutable std::multimap<double, Task> queue_ ABSL_GUARDED_BY(mutex_);
  // The cost that a task would have worked off, had it waited since the start.
  double service_ ABSL_GUARDED_BY(mutex_) = 0;
  // The queue's length, for threads that spin instead of sleeping, and their number.
  mutable std::atomic<int> queued_ = 0;
  mutable std::atomic<int> lingering_ = 0;
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::thread> threads_;
};

}  // namespace fleetloc::server
