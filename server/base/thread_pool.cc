#include "server/base/thread_pool.h"

#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <memory>
#include <utility>

namespace fleetloc::server {
namespace {

thread_local const ThreadPool* pool_of_this_thread = nullptr;

// Shared with helpers, which may get their turn only after the loop is over.
class ParallelLoop {
 public:
  ParallelLoop(int count, absl::FunctionRef<void(int)> task) : count_(count), task_(task) {}

  void Help() {
    for (int index = next_++; index < count_; index = next_++) {
      task_(index);
      if (++done_ == count_) {
        const std::lock_guard lock(mutex_);
        finished_.notify_one();
      }
    }
  }

  void Wait() {
    // The last chunks are about to end, and falling asleep would take longer than they do.
    const auto patience = std::chrono::steady_clock::now() + std::chrono::microseconds(50);
    while (std::chrono::steady_clock::now() < patience) {
      if (done_ == count_) return;
    }
    std::unique_lock lock(mutex_);
    finished_.wait(lock, [this] { return done_ == count_; });
  }

 private:
  const int count_;
  const absl::FunctionRef<void(int)> task_;
  std::atomic<int> next_ = 0;
  std::atomic<int> done_ = 0;
  std::mutex mutex_;
  std::condition_variable finished_;
};

}  // namespace

// All threads start here. One that was started later might inherit a niceness from its parent,
// which it has no right to undo.
ThreadPool::ThreadPool(int threads, int niceness, const char* name) {
  for (int i = 0; i < threads; ++i) {
    threads_.emplace_back([this, niceness, name] {
      pthread_setname_np(pthread_self(), name);
      // On Linux, process 0 means the calling thread alone.
      setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + niceness);
      Work();
    });
  }
}

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::Post(std::function<void()> task) { Enqueue(std::move(task)); }

void ThreadPool::Run(absl::FunctionRef<void()> task) {
  const auto shared = std::make_shared<std::packaged_task<void()>>(task);
  std::future<void> done = shared->get_future();
  Post([shared] { (*shared)(); });
  done.get();
}

void ThreadPool::ParallelFor(int count, absl::FunctionRef<void(int)> task) const {
  const int helpers = std::min<int>(count, threads_.size()) - 1;
  if (helpers <= 0) return Executor::ParallelFor(count, task);
  const auto loop = std::make_shared<ParallelLoop>(count, task);
  for (int i = 0; i < helpers; ++i) Enqueue([loop] { loop->Help(); });
  loop->Help();
  loop->Wait();
}

bool ThreadPool::OwnsThisThread() const { return pool_of_this_thread == this; }

void ThreadPool::Enqueue(std::function<void()> task) const {
  {
    const std::lock_guard lock(mutex_);
    queue_.push_back(std::move(task));
  }
  wake_.notify_one();
}

void ThreadPool::Work() {
  pool_of_this_thread = this;
  std::unique_lock lock(mutex_);
  while (true) {
    wake_.wait(lock, [this] { return stopping_ || !queue_.empty(); });
    if (queue_.empty()) return;
    std::function<void()> task = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    task();
    task = nullptr;
    lock.lock();
  }
}

}  // namespace fleetloc::server
