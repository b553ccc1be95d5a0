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

// Runs `task` once after `delay`, unless the returned thread is destroyed first.
inline std::jthread After(std::chrono::duration<double> delay, std::function<void()> task) {
  return Repeat(delay, [task = std::move(task), round = 0]() mutable {
    if (++round == 2) task();
  });
}

}  // namespace fleetloc::server
