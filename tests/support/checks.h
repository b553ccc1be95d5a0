#pragma once

#include <chrono>
#include <stdexcept>
#include <thread>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "gmock/gmock.h"

namespace fleetloc::test {

// These throw on an error, which fails the test with the message.
inline void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}
template <typename T>
T Must(absl::StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}

// Matches an absl::Status.
MATCHER_P2(FailsWith, code, text, "") {
  return arg.code() == code && absl::StrContains(arg.message(), text);
}

// Polls until `condition` holds, or for longer than the slowest machine could need.
template <typename Condition>
[[nodiscard]] bool Eventually(Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return true;
}

}  // namespace fleetloc::test
