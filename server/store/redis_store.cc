#include <csignal>
#include <memory>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "server/base/log.h"
#include "server/store/redis_connection.h"
#include "server/store/redis_durability.h"
#include "server/store/store.h"

namespace fleetloc::server {
namespace {

// A table is three hashes, KEYS[1] to KEYS[3]: generations, summaries and bodies. The sessions
// also have KEYS[4], the stream of their changes. Redis runs a script as one step. The shebang
// makes it refuse a script whole when it is out of memory.
constexpr char kGetScript[] = R"(#!lua flags=no-writes
return {redis.call('HGET', KEYS[1], ARGV[1]) or '0', redis.call('HGET', KEYS[2], ARGV[1]) or '',
        redis.call('HGET', KEYS[3], ARGV[1]) or ''})";

constexpr char kListScript[] = R"(#!lua flags=no-writes
local rows, found = {}, redis.call('HGETALL', KEYS[2])
for i = 1, #found, 2 do
  table.insert(rows, found[i])
  table.insert(rows, redis.call('HGET', KEYS[1], found[i]) or '0')
  table.insert(rows, found[i + 1])
end
return rows)";

// Five arguments for each write: key, generation, summary, body and the generation replaced.
constexpr char kCommitScript[] = R"(
local written = {}
for i = 1, #ARGV, 5 do
  local stored = redis.call('HGET', KEYS[1], ARGV[i])
  local allowed = not stored or stored == ARGV[i + 1] or stored == ARGV[i + 4]
  if allowed then
    if KEYS[4] and stored ~= ARGV[i + 1] then
      redis.call('XADD', KEYS[4], 'MAXLEN', '~', 10000, '*', ARGV[i], ARGV[i + 1])
    end
    for part = 1, 3 do redis.call('HSET', KEYS[part], ARGV[i], ARGV[i + part]) end
    if ARGV[i + 2] == '' then redis.call('HDEL', KEYS[2], ARGV[i]) end
  end
  table.insert(written, allowed and 1 or 0)
end
return written)";

constexpr char kEraseScript[] = R"(#!lua flags=allow-oom
if redis.call('HGET', KEYS[1], ARGV[1]) ~= ARGV[2] then return end
for part = 1, 3 do redis.call('HDEL', KEYS[part], ARGV[1]) end)";

// Adds a change of no row, from which to follow the others.
constexpr char kMarkScript[] = R"(#!lua flags=allow-oom
return redis.call('XADD', KEYS[4], 'MAXLEN', '~', 10000, '*', '', '0'))";

// No name is empty.
constexpr char kUnusedKey[] = "";

Generation GenerationOf(const redisReply* reply) {
  Generation generation = kNoRow;
  return absl::SimpleAtoi(TextOf(reply), &generation) ? generation : kNoRow;
}

class RedisStore final : public Store {
 public:
  RedisStore(const RedisAddress& address, bool trusted)
      : trusted_(trusted), redis_(address, &reachable_), follower_(address) {}

  // Uses every command once, so that one which is withheld shows now.
  absl::Status Open() {
    FLEETLOC_ASSIGN_OR_RETURN(const RedisInfo info, AwaitLoaded());
    FLEETLOC_RETURN_IF_ERROR(CheckFormat());
    // One generation for all, so that a probe which a crash has left behind is replaced.
    const Write probe{{kUnusedKey, kNoRow + 1}};
    FLEETLOC_RETURN_IF_ERROR(
        Commit(Table::kRetiredMaps, {&probe, 1}, Durability::kSurvivesPowerCut).status());
    FLEETLOC_RETURN_IF_ERROR(Erase(Table::kRetiredMaps, probe.row));
    FLEETLOC_RETURN_IF_ERROR(List(Table::kRetiredMaps).status());
    FLEETLOC_RETURN_IF_ERROR(MarkEndOfChanges());
    FLEETLOC_RETURN_IF_ERROR(TakeChanges().status());
    if (info.Number("aof_enabled") == 0 && !trusted_) {
      Log(LogLevel::kWarning,
          "Redis has no append-only file, so each map and reset waits for a snapshot or a replica; "
          "it is quicker with --appendonly yes --appendfsync always");
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Row> Get(Table table, const std::string& key) override {
    FLEETLOC_ASSIGN_OR_RETURN(const RedisReply reply,
                              redis_.Command(Script(kGetScript, table, {key})));
    redisReply** part = reply->element;
    return Row{key, GenerationOf(part[0]), TextOf(part[1]), TextOf(part[2])};
  }

  absl::StatusOr<std::vector<Row>> List(Table table) override {
    FLEETLOC_ASSIGN_OR_RETURN(const RedisReply reply, redis_.Command(Script(kListScript, table)));
    std::vector<Row> rows;
    for (size_t i = 0; i < reply->elements; i += 3) {
      redisReply** part = reply->element + i;
      rows.push_back({TextOf(part[0]), GenerationOf(part[1]), TextOf(part[2])});
    }
    return rows;
  }

  absl::StatusOr<std::vector<bool>> Commit(Table table, std::span<const Write> writes,
                                           Durability durability) override {
    std::vector<std::string> arguments;
    bool only_deletes = true;
    for (const auto& [row, replaces] : writes) {
      arguments.insert(arguments.end(), {row.key, absl::StrCat(row.generation), row.summary,
                                         row.body, absl::StrCat(replaces)});
      only_deletes &= !row.exists();
    }
    // Deleting is how a full Redis is relieved.
    const std::string script =
        absl::StrCat("#!lua", only_deletes ? " flags=allow-oom" : "", kCommitScript);
    FLEETLOC_ASSIGN_OR_RETURN(const RedisReply reply,
                              redis_.Command(Script(script, table, std::move(arguments))));
    if (durability == Durability::kSurvivesPowerCut) {
      const uint64_t written_to = redis_.incarnation();
      FLEETLOC_RETURN_IF_ERROR(AwaitDurability(redis_, trusted_, patient_));
      if (redis_.incarnation() != written_to) {
        return absl::UnavailableError(
            redis_.address().Describe("the connection broke before the write was safe"));
      }
    }
    std::vector<bool> written(reply->elements);
    for (size_t i = 0; i < written.size(); ++i) written[i] = reply->element[i]->integer == 1;
    return written;
  }

  absl::Status Erase(Table table, const Row& row) override {
    return redis_.Command(Script(kEraseScript, table, {row.key, absl::StrCat(row.generation)}))
        .status();
  }

  bool shared() const override { return true; }

  // Reads from the last change that was seen. If that is gone, then Redis was emptied, or has gone
  // back, or has trimmed the stream.
  absl::StatusOr<Changes> TakeChanges() override {
    // Reads alone would not show that the primary is another one now.
    const uint64_t primary = redis_.incarnation();
    if (std::exchange(followed_primary_, primary) != primary) follower_.Disconnect();
    FLEETLOC_ASSIGN_OR_RETURN(
        const RedisReply reply,
        follower_.Command({"XRANGE", KeyOf(Table::kSessions, "changes"), last_change_, "+"}));
    const std::span entries(reply->element, reply->elements);
    if (entries.empty() || TextOf(entries.front()->element[0]) != last_change_) {
      FLEETLOC_RETURN_IF_ERROR(MarkEndOfChanges());
      CheckFormat().IgnoreError();
      return Changes{.incomplete = true};
    }
    Changes changes;
    for (const redisReply* entry : entries.subspan(1)) {
      redisReply** change = entry->element[1]->element;
      changes.rows.push_back({TextOf(change[0]), GenerationOf(change[1])});
    }
    last_change_ = TextOf(entries.back()->element[0]);
    return changes;
  }

 private:
  static std::string KeyOf(Table table, const char* part) {
    return absl::StrCat("fleetloc:", NameOf(table), ":", part);
  }

  static std::vector<std::string> Script(const std::string& script, Table table,
                                         std::vector<std::string> arguments = {}) {
    std::vector<std::string> keys = {KeyOf(table, "generation"), KeyOf(table, "summary"),
                                     KeyOf(table, "body")};
    if (table == Table::kSessions) keys.push_back(KeyOf(table, "changes"));
    arguments.insert(arguments.begin(), keys.begin(), keys.end());
    arguments.insert(arguments.begin(), {"EVAL", script, absl::StrCat(keys.size())});
    return arguments;
  }

  absl::StatusOr<RedisInfo> AwaitLoaded() {
    absl::StatusOr<RedisInfo> info = redis_.Info();
    if (IsLoading(info.status())) Log(LogLevel::kInfo, "waiting for Redis to load its data");
    for (; IsLoading(info.status()); info = redis_.Info()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
    }
    return info;
  }

  absl::Status CheckFormat() {
    constexpr char kScript[] = R"(#!lua flags=allow-oom
local stored = redis.call('SET', KEYS[1], ARGV[1], 'NX', 'GET') or ARGV[1]
if not tonumber(stored) or tonumber(stored) >= tonumber(ARGV[1]) then return stored end
redis.call('SET', KEYS[1], ARGV[1])
return ARGV[1])";
    const std::string version = absl::StrCat(kStoreFormatVersion);
    FLEETLOC_ASSIGN_OR_RETURN(const RedisReply stored,
                              redis_.Command({"EVAL", kScript, "1", "fleetloc:format", version}));
    if (TextOf(stored.get()) == version) return absl::OkStatus();
    return absl::FailedPreconditionError(
        redis_.address().Describe(absl::StrCat("it has format version ", TextOf(stored.get()),
                                               "; this server reads versions 1 to ", version)));
  }

  absl::Status MarkEndOfChanges() {
    FLEETLOC_ASSIGN_OR_RETURN(const RedisReply id,
                              follower_.Command(Script(kMarkScript, Table::kSessions)));
    last_change_ = TextOf(id.get());
    return absl::OkStatus();
  }

  const bool trusted_;
  RedisConnection redis_;
  // These three belong to the caller of TakeChanges.
  RedisConnection follower_;
  uint64_t followed_primary_ = 1;
  std::string last_change_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenRedisStore(const std::string& url, bool trusted) {
  FLEETLOC_ASSIGN_OR_RETURN(const RedisAddress address, RedisAddress::FromUrl(url));
  // hiredis writes to its socket with write(2), which would end the process when Redis has gone.
  std::signal(SIGPIPE, SIG_IGN);
  auto store = std::make_unique<RedisStore>(address, trusted);
  FLEETLOC_RETURN_IF_ERROR(store->Open());
  return store;
}

}  // namespace fleetloc::server
