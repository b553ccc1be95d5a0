#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/base/executor.h"
#include "server/base/priority.h"

namespace fleetloc::server {

// Runs tasks in the order given. Thread-safe.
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

  void Post(std::function<void()> task);

  // Posts `task` and waits for it. Not for the pool's own threads.
  void Run(absl::FunctionRef<void()> task);

  // The caller works too, so a busy pool only makes it slower.
  void ParallelFor(int count, absl::FunctionRef<void(int)> task) const override;

  bool OwnsThisThread() const;

 private:
  void Enqueue(std::function<void()> task) const;
  void Linger() const;
  void Work();

  // Mutable because Executor lends threads through a const reference.
  mutable std::mutex mutex_;
  mutable std::condition_variable wake_;
  mutable std::deque<std::function<void()>> queue_;
  // The queue's length, for threads that spin instead of sleeping, and their number.
  mutable std::atomic<int> queued_ = 0;
  mutable std::atomic<int> lingering_ = 0;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace fleetloc::server
