#pragma once

#include <atomic>

#include "absl/status/status.h"
#include "server/store/redis_connection.h"

namespace fleetloc::server {

// Waits until what was written through `redis` would outlive that Redis, in the best way that it
// has: its append-only file, a snapshot, or a replica. Returns FailedPrecondition if it has none
// and is not `trusted` to have another. Gives up once `patient` is false.
absl::Status AwaitDurability(RedisConnection& redis, bool trusted,
                             const std::atomic<bool>& patient);

}  // namespace fleetloc::server
