#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <stop_token>
#include <thread>
#include <utility>

namespace fleetloc::server {

// Runs `task` now and then again after every pause, until the returned thread is destroyed.
inline std::jthread Repeat(std::chrono::duration<double> pause, std::function<void()> task) {
  return std::jthread([pause, task = std::move(task)](const std::stop_token& stop) {
    std::mutex mutex;
    std::condition_variable_any stopped;
    std::unique_lock lock(mutex);
    do {
      task();
    } while (!stopped.wait_for(lock, stop, pause, [&] { return stop.stop_requested(); }));
  });
}

}  // namespace fleetloc::server
