#include "server/store/redis_durability.h"

#include <thread>

#include "absl/functional/function_ref.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"

namespace fleetloc::server {
namespace {

constexpr std::chrono::minutes kLongestSnapshot(5);
constexpr std::chrono::seconds kLongestReplication(10);

absl::Status Unconfirmed(const RedisConnection& redis, absl::string_view reason) {
  return absl::UnavailableError(redis.address().Describe(
      absl::StrCat("it has taken the write but may not keep it, because ", reason)));
}

// Asks until `is_done` says so.
absl::Status Poll(const RedisConnection& redis, std::chrono::seconds limit,
                  const std::atomic<bool>& patient, absl::string_view awaited,
                  absl::FunctionRef<absl::StatusOr<bool>()> is_done) {
  const auto give_up = std::chrono::steady_clock::now() + limit;
  while (patient && std::chrono::steady_clock::now() < give_up) {
    FLEETLOC_ASSIGN_OR_RETURN(const bool done, is_done());
    if (done) return absl::OkStatus();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return Unconfirmed(redis, absl::StrCat("the wait for ", awaited, " was given up"));
}

// In the background, since SAVE would stop Redis for all replicas. `rdb_saves` counts the snapshots
// that have begun, and only one that begins after the write has it, whoever asks for it.
absl::Status AwaitSnapshot(RedisConnection& redis, int64_t begun_before,
                           const std::atomic<bool>& patient) {
  return Poll(redis, kLongestSnapshot, patient, "a snapshot", [&]() -> absl::StatusOr<bool> {
    FLEETLOC_ASSIGN_OR_RETURN(const RedisInfo info, redis.Info());
    const bool running = info.Number("rdb_bgsave_in_progress") != 0;
    if (info.Number("rdb_saves") - running > begun_before) {
      if (info.Text("rdb_last_bgsave_status") == "ok") return true;
      return Unconfirmed(redis, "its snapshot failed");
    }
    if (running) return false;
    absl::Status begun = redis.Command({"BGSAVE", "SCHEDULE"}).status();
    if (begun.ok() || absl::StrContains(begun.message(), "in progress")) return false;
    return begun;
  });
}

absl::Status AwaitReplica(RedisConnection& redis, const std::atomic<bool>& patient) {
  return Poll(redis, kLongestReplication, patient, "a replica", [&]() -> absl::StatusOr<bool> {
    FLEETLOC_ASSIGN_OR_RETURN(const RedisReply copies, redis.Command({"WAIT", "1", "100"}));
    return copies->integer > 0;
  });
}

}  // namespace

// Asked afresh each time, since the settings can change while Redis runs.
absl::Status AwaitDurability(RedisConnection& redis, bool trusted,
                             const std::atomic<bool>& patient) {
  FLEETLOC_ASSIGN_OR_RETURN(const RedisInfo info, redis.Info());
  if (info.Number("aof_enabled") != 0) return absl::OkStatus();
  // A hosted Redis withholds the commands for its disk.
  absl::Status status = AwaitSnapshot(redis, info.Number("rdb_saves"), patient);
  if (absl::IsFailedPrecondition(status) && info.Number("connected_slaves") > 0) {
    status = AwaitReplica(redis, patient);
  }
  if (!absl::IsFailedPrecondition(status)) return status;
  if (trusted) return absl::OkStatus();
  return absl::FailedPreconditionError(redis.address().Describe(
      "it has no append-only file, allows no BGSAVE and has no replica to WAIT for, so its restart "
      "would lose all maps and sessions; give it one of these, or give --trust-redis if it keeps "
      "its data in another way"));
}

}  // namespace fleetloc::server
