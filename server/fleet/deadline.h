#pragma once

#include <chrono>

#include "absl/status/status.h"

namespace fleetloc::server {

using Deadline = std::chrono::system_clock::time_point;

// Returns DeadlineExceeded once nobody waits for the answer any more.
inline absl::Status CheckDeadline(Deadline deadline) {
  if (std::chrono::system_clock::now() < deadline) return absl::OkStatus();
  return absl::DeadlineExceededError("the deadline passed while the call waited; it was dropped");
}

}  // namespace fleetloc::server
