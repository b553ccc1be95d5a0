#include "server/base/thread_pool.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <memory>
#include <utility>
#include <vector>

namespace fleetloc::server {
namespace {

thread_local const ThreadPool* pool_of_this_thread = nullptr;

// Tells whether it came true in time. Falling asleep and being woken takes about 50 us.
bool SpinUntil(absl::FunctionRef<bool()> condition, std::chrono::microseconds patience) {
  const auto give_up = std::chrono::steady_clock::now() + patience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() >= give_up) return false;
    // The thread that is waited for may need this very core.
    std::this_thread::yield();
  }
  return true;
}

// Shared with helpers, which may get their turn only after the loop is over.
class ParallelLoop {
 public:
  ParallelLoop(int count, int threads, absl::FunctionRef<void(int)> task)
      : count_(count), task_(task), shares_(threads) {
    for (int i = 0; i < threads; ++i) {
      shares_[i].next = int64_t{count} * i / threads;
      shares_[i].end = int64_t{count} * (i + 1) / threads;
    }
  }

  // Does its own share first, whose data the last loop has left in this core's cache.
  void Help(size_t own_share) {
    int done = 0;
    for (size_t i = 0; i < shares_.size(); ++i) {
      Share& share = shares_[(own_share + i) % shares_.size()];
      for (int index = share.next++; index < share.end; index = share.next++, ++done) task_(index);
    }
    if (done_.fetch_add(done) + done == count_) {
      const MutexLock lock(mutex_);
      finished_.notify_one();
    }
  }

  void Wait() {
    // The last chunks are about to end.
    if (SpinUntil([this] { return done_ == count_; }, std::chrono::microseconds(50))) return;
    MutexLock lock(mutex_);
    while (done_ != count_) lock.Wait(finished_);
  }

 private:
  struct alignas(64) Share {
    std::atomic<int> next = 0;
    int end = 0;
  };

  const int count_;
  const absl::FunctionRef<void(int)> task_;
  std::vector<Share> shares_;
  std::atomic<int> done_ = 0;
  Mutex mutex_;
  std::condition_variable finished_;
};

}  // namespace

// All threads start here. One that was started later might inherit a low priority from its parent,
// which it has no right to undo.
ThreadPool::ThreadPool(int threads, Priority priority, const char* name) {
  for (int i = 0; i < threads; ++i) {
    threads_.emplace_back([this, priority, name] {
      pthread_setname_np(pthread_self(), name);
      if (priority != Priority::kNormal) LowerThisThread(priority);
      Work();
    });
  }
}

ThreadPool::~ThreadPool() {
  {
    const MutexLock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::Run(absl::FunctionRef<void()> task) {
  const auto shared = std::make_shared<std::packaged_task<void()>>(task);
  std::future<void> done = shared->get_future();
  Post([shared] { (*shared)(); });
  done.get();
}

void ThreadPool::ParallelFor(int count, absl::FunctionRef<void(int)> task) const {
  const int helpers = std::min<int>(count, threads_.size()) - 1;
  if (helpers <= 0) return Executor::ParallelFor(count, task);
  const auto loop = std::make_shared<ParallelLoop>(count, helpers + 1, task);
  for (int share = 1; share <= helpers; ++share) {
    Post([this, loop, share] {
      loop->Help(share);
      Linger();
    });
  }
  loop->Help(0);
  loop->Wait();
}

bool ThreadPool::OwnsThisThread() const { return pool_of_this_thread == this; }

void ThreadPool::Post(std::function<void()> task, double cost) const {
  {
    const MutexLock lock(mutex_);
    queue_.emplace(service_ + cost, Task{std::move(task), cost});
    // A lingering thread looks at the queue before it sleeps.
    if (++queued_ <= lingering_) return;
  }
  wake_.notify_one();
}

// An update is a run of short loops, so the next is moments away.
void ThreadPool::Linger() const {
  ++lingering_;
  SpinUntil([this] { return queued_ > 0; }, std::chrono::microseconds(150));
  --lingering_;
}

std::function<void()> ThreadPool::TakeTask() {
  MutexLock lock(mutex_);
  while (queue_.empty() && !stopping_) lock.Wait(wake_);
  if (queue_.empty()) return nullptr;
  Task task = std::move(queue_.extract(queue_.begin()).mapped());
  service_ += task.cost / queued_--;
  return std::move(task.run);
}

void ThreadPool::Work() {
  pool_of_this_thread = this;
  while (const std::function<void()> task = TakeTask()) task();
}

}  // namespace fleetloc::server
