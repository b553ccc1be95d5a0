#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/base/executor.h"

namespace fleetloc::server {

// Runs tasks in the order given. Thread-safe.
class ThreadPool final : public Executor {
 public:
  // `niceness` is added to that of the calling thread, as by nice(1). `name` shows in top and gdb.
  explicit ThreadPool(int threads, int niceness = 0, const char* name = "pool");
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
  void Work();

  // Mutable because Executor lends threads through a const reference.
  mutable std::mutex mutex_;
  mutable std::condition_variable wake_;
  mutable std::deque<std::function<void()>> queue_;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace fleetloc::server
