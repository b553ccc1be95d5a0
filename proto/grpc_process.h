#pragma once

#include "absl/synchronization/mutex.h"

namespace fleetloc {

// Debian builds Abseil with a check of every lock that gRPC takes, which costs a fifth of a call.
// This turns it off for the whole process, so it belongs in main().
inline void UseQuickLocks() { absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore); }

}  // namespace fleetloc
