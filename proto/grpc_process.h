#pragma once

#include <sys/resource.h>

#include "absl/synchronization/mutex.h"

namespace fleetloc {

// Readies the whole process for many calls and connections, so it belongs in main().
inline void PrepareProcessForGrpc() {
  // Debian builds Abseil with a check of every lock that gRPC takes, which slows each call.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  // Each robot has a socket, and the usual soft limit is 1,024.
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

}  // namespace fleetloc
