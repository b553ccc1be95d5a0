#include <hiredis/hiredis.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <memory>
#include <mutex>
#include <regex>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "server/base/log.h"
#include "server/store/store.h"

namespace fleetloc::server {
namespace {

// A table is three hashes, KEYS[1] to KEYS[3]: generations, summaries and bodies. Redis runs a
// script as one step. The shebang makes it refuse a script whole when it is out of memory.
constexpr char kGetScript[] = R"(#!lua flags=no-writes
return {redis.call('HGET', KEYS[1], ARGV[1]) or '0', redis.call('HGET', KEYS[2], ARGV[1]) or '',
        redis.call('HGET', KEYS[3], ARGV[1]) or ''})";

constexpr char kListScript[] = R"(#!lua flags=no-writes
local rows, found = {}, redis.call('HGETALL', KEYS[1])
for i = 1, #found, 2 do
  table.insert(rows, found[i])
  table.insert(rows, found[i + 1])
  table.insert(rows, redis.call('HGET', KEYS[2], found[i]) or '')
end
return rows)";

// Five arguments for each write: key, generation, summary, body and the generation replaced.
constexpr char kCommitScript[] = R"(#!lua
local written = {}
for i = 1, #ARGV, 5 do
  local stored = redis.call('HGET', KEYS[1], ARGV[i]) or '0'
  local allowed = stored == ARGV[i + 1] or stored == ARGV[i + 4]
  if allowed then
    for part = 1, 3 do redis.call('HSET', KEYS[part], ARGV[i], ARGV[i + part]) end
  end
  table.insert(written, allowed and 1 or 0)
end
return written)";

constexpr char kDeleteScript[] = R"(#!lua flags=allow-oom
redis.call('HDEL', KEYS[3], ARGV[1])
redis.call('HDEL', KEYS[2], ARGV[1])
return redis.call('HDEL', KEYS[1], ARGV[1]))";

constexpr timeval kRedisTimeout = {.tv_sec = 2};
// After a failure, calls fail at once for this long instead of each waiting out the timeout.
constexpr std::chrono::milliseconds kRedisRest(250);

struct RedisAddress {
  std::string user;
  std::string password;
  std::string host;
  int port = 6379;
  std::string database;
};

std::string PercentDecode(const std::string& text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    int code = 0;
    const bool escape =
        text[i] == '%' && i + 2 < text.size() && absl::SimpleHexAtoi(text.substr(i + 1, 2), &code);
    decoded += escape ? static_cast<char>(code) : text[i];
    if (escape) i += 2;
  }
  return decoded;
}

absl::StatusOr<RedisAddress> ParseRedisUrl(const std::string& url) {
  const std::regex form(
      R"(redis://(?:([^:@]*):(.*)@)?(?:\[([0-9a-fA-F:]+)\]|([\w.-]+))(?::(\d{1,5}))?/?(\d*))");
  std::smatch part;
  if (!std::regex_match(url, part, form)) {
    // It may hold a password, so it is not shown.
    return absl::InvalidArgumentError(
        "the Redis URL must be redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]");
  }
  return RedisAddress{.user = part[1].length() > 0 ? PercentDecode(part[1]) : "default",
                      .password = PercentDecode(part[2]),
                      .host = part[3].str() + part[4].str(),
                      .port = part[5].matched ? std::stoi(part[5]) : 6379,
                      .database = part[6]};
}

using RedisReply = std::unique_ptr<redisReply, decltype(&freeReplyObject)>;

std::string TextOf(const redisReply* reply) { return {reply->str, reply->str + reply->len}; }

Generation GenerationOf(const redisReply* reply) {
  Generation generation = kNoRow;
  return absl::SimpleAtoi(TextOf(reply), &generation) ? generation : kNoRow;
}

class RedisStore final : public Store {
 public:
  explicit RedisStore(RedisAddress address) : address_(std::move(address)) {}

  absl::Status Open() {
    const std::string version = absl::StrCat(kStoreFormatVersion);
    FLEETLOC_ASSIGN_OR_RETURN(const RedisReply stored,
                              Command({"SET", "fleetloc:format", version, "NX", "GET"}));
    if (stored->type != REDIS_REPLY_NIL && TextOf(stored.get()) != version) {
      return absl::FailedPreconditionError(
          Describe(absl::StrCat("it has format version ", TextOf(stored.get()),
                                "; this server reads version ", version)));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Row> Get(Table table, const std::string& key) override {
    FLEETLOC_ASSIGN_OR_RETURN(const RedisReply reply, Evaluate(kGetScript, table, {key}));
    redisReply** part = reply->element;
    return Row{key, GenerationOf(part[0]), TextOf(part[1]), TextOf(part[2])};
  }

  absl::StatusOr<std::vector<Row>> List(Table table) override {
    FLEETLOC_ASSIGN_OR_RETURN(const RedisReply reply, Evaluate(kListScript, table, {}));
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
    for (const auto& [row, replaces] : writes) {
      arguments.insert(arguments.end(), {row.key, absl::StrCat(row.generation), row.summary,
                                         row.body, absl::StrCat(replaces)});
    }
    FLEETLOC_ASSIGN_OR_RETURN(const RedisReply reply,
                              Evaluate(kCommitScript, table, std::move(arguments)));
    if (durability == Durability::kSurvivesPowerCut) FLEETLOC_RETURN_IF_ERROR(MakeDurable());
    std::vector<bool> written(reply->elements);
    for (size_t i = 0; i < written.size(); ++i) written[i] = reply->element[i]->integer == 1;
    return written;
  }

  absl::StatusOr<bool> Delete(Table table, const std::string& key) override {
    FLEETLOC_ASSIGN_OR_RETURN(const RedisReply reply, Evaluate(kDeleteScript, table, {key}));
    FLEETLOC_RETURN_IF_ERROR(MakeDurable());
    return reply->integer == 1;
  }

 private:
  absl::Status MakeDurable() {
    return needs_snapshots_ ? Command({"SAVE"}).status() : absl::OkStatus();
  }

  // Run for each connection, since Redis may have come back with other settings.
  absl::Status InspectSettings() {
    FLEETLOC_ASSIGN_OR_RETURN(const RedisReply reply, Send({"INFO", "memory", "persistence"}));
    const std::string info = TextOf(reply.get());
    if (absl::StrContains(info, "maxmemory_policy:allkeys") &&
        !absl::StrContains(info, "\nmaxmemory:0\r")) {
      return absl::FailedPreconditionError(
          Describe("it would drop maps when it is full; set maxmemory-policy to noeviction"));
    }
    needs_snapshots_ = false;
    if (absl::StrContains(info, "aof_enabled:1")) return absl::OkStatus();
    // Hosted Redis keeps its data by replication, and withholds the command.
    absl::Status saved = Send({"SAVE"}).status();
    if (context_->err != 0) return saved;
    needs_snapshots_ = !absl::StrContains(saved.message(), "unknown command") &&
                       !absl::StrContains(saved.message(), "NOPERM");
    Log(LogLevel::kWarning,
        needs_snapshots_
            ? "Redis has no append-only file, so each map and reset waits for a snapshot; it is "
              "quicker with --appendonly yes --appendfsync always"
            : "Redis has no append-only file and allows no snapshot; only its replicas keep maps "
              "and resets");
    return absl::OkStatus();
  }

  absl::StatusOr<RedisReply> Evaluate(const char* script, Table table,
                                      std::vector<std::string> arguments) {
    const std::string prefix = absl::StrCat("fleetloc:", NameOf(table));
    arguments.insert(arguments.begin(), {"EVAL", script, "3", prefix + ":generation",
                                         prefix + ":summary", prefix + ":body"});
    return Command(arguments);
  }

  absl::StatusOr<RedisReply> Command(const std::vector<std::string>& words) {
    const std::lock_guard lock(mutex_);
    if (std::chrono::steady_clock::now() < rest_until_) return failure_;
    const absl::Status connected = context_ ? absl::OkStatus() : Connect();
    absl::StatusOr<RedisReply> reply = connected.ok() ? Send(words) : connected;
    reachable_ = connected.ok() && context_->err == 0;
    if (!reachable_) {
      context_.reset();
      failure_ = reply.status();
      rest_until_ = std::chrono::steady_clock::now() + kRedisRest;
    }
    return reply;
  }

  absl::Status Connect() {
    context_.reset(redisConnectWithTimeout(address_.host.c_str(), address_.port, kRedisTimeout));
    if (context_->err != 0) return absl::UnavailableError(Describe(context_->errstr));
    redisSetTimeout(context_.get(), kRedisTimeout);
    if (!address_.password.empty()) {
      FLEETLOC_RETURN_IF_ERROR(Send({"AUTH", address_.user, address_.password}).status());
    }
    if (!address_.database.empty()) {
      FLEETLOC_RETURN_IF_ERROR(Send({"SELECT", address_.database}).status());
    }
    return InspectSettings();
  }

  absl::StatusOr<RedisReply> Send(const std::vector<std::string>& words) {
    std::vector<const char*> starts;
    std::vector<size_t> sizes;
    for (const std::string& word : words) {
      starts.push_back(word.data());
      sizes.push_back(word.size());
    }
    RedisReply reply(static_cast<redisReply*>(redisCommandArgv(context_.get(), words.size(),
                                                               starts.data(), sizes.data())),
                     freeReplyObject);
    if (!reply) return absl::UnavailableError(Describe(context_->errstr));
    if (reply->type != REDIS_REPLY_ERROR) return reply;
    const std::string error = TextOf(reply.get());
    if (absl::StartsWith(error, "OOM")) return absl::ResourceExhaustedError(Describe(error));
    return absl::UnavailableError(Describe(error));
  }

  std::string Describe(absl::string_view problem) const {
    return absl::StrCat("Redis at ", address_.host, ":", address_.port, ": ", problem);
  }

  const RedisAddress address_;
  // Out of the box, Redis writes to its disk only every few minutes.
  std::atomic<bool> needs_snapshots_ = false;
  std::mutex mutex_;
  std::unique_ptr<redisContext, decltype(&redisFree)> context_{nullptr, redisFree};
  std::chrono::steady_clock::time_point rest_until_;
  absl::Status failure_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenRedisStore(const std::string& url) {
  FLEETLOC_ASSIGN_OR_RETURN(RedisAddress address, ParseRedisUrl(url));
  // hiredis writes to its socket with write(2), which would end the process when Redis has gone.
  std::signal(SIGPIPE, SIG_IGN);
  auto store = std::make_unique<RedisStore>(std::move(address));
  FLEETLOC_RETURN_IF_ERROR(store->Open());
  return store;
}

}  // namespace fleetloc::server
