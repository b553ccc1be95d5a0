#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "server/base/mutex.h"
#include "server/base/quota.h"

namespace fleetloc::server {

// Keeps the server's connections within its descriptors and its memory. When there is no room for
// another, whoever holds the most loses the one that it has used least lately. Connections that
// have made no call hold together, so strangers can crowd out only each other.
//
// gRPC owns the sockets and does not tell when it closes one, so this looks for itself.
// Thread-safe.
class Connections {
 public:
  explicit Connections(Quota& memory_bytes);

  // For a socket that was just accepted. `peer` is as net::Listener gives it. At the limit it takes
  // a moment, which slows a flood down to the pace at which gRPC closes sockets. Returns how many
  // there are, or were a second ago.
  int Add(int socket, const std::string& peer);
  // For a call that was admitted. `grpc_peer` is ServerContext::peer().
  void NoteCall(const std::string& grpc_peer, const std::string& holder);
  // Forgets the closed ones, and tells how many are left.
  int Count();

  int limit() const { return limit_; }
  uint64_t evictions() const { return evictions_; }

 private:
  using Clock = std::chrono::steady_clock;

  struct Connection {
    int socket = -1;
    // Tells the socket from a later one with the same descriptor.
    uint64_t inode = 0;
    // Empty for a stranger.
    std::string holder;
    Clock::time_point last_use;
  };

  using ByPeer = absl::flat_hash_map<std::string, Connection>;

  bool TryAdd(const std::string& peer, const Connection& connection);
  // These work on a copy, so that calls do not wait for them.
  ByPeer ForgetClosed();
  void Evict(const ByPeer& open);

  const int limit_;
  std::atomic<uint64_t> evictions_ = 0;
  Mutex mutex_;
  Lease memory_ ABSL_GUARDED_BY(mutex_);
  ByPeer open_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace fleetloc::server
