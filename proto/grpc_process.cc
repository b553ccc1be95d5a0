#include "proto/grpc_process.h"

#include <openssl/crypto.h>
#include <sys/resource.h>

#include "absl/synchronization/mutex.h"

namespace fleetloc {

void PrepareProcessForGrpc() {
  // Debian builds Abseil with a check of every lock that gRPC takes, which slows each call.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  // gRPC's threads outlive main(), so OpenSSL must not take itself apart under them at exit.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
  // Each robot has a socket, and the usual soft limit is 1,024.
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

}  // namespace fleetloc
