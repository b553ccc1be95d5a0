#include "server/store/redis_connection.h"

#include <cstdlib>
#include <regex>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "core/base/status_macros.h"

namespace fleetloc::server {
namespace {

constexpr timeval kRedisTimeout = {.tv_sec = 2};
// After a failure, calls fail at once for this long instead of each waiting out the timeout.
constexpr std::chrono::milliseconds kRedisRest(250);
constexpr char kLoading[] = "LOADING it is still reading its data";

// A script that is denied a command has no code of its own for that.
bool Withholds(const std::string& error) {
  return absl::StartsWith(error, "NOPERM") || absl::StrContains(error, "unknown command") ||
         absl::StrContains(error, "user executing the script") ||
         absl::StrContains(error, "ACL failure");
}

bool IsReplicaNow(absl::string_view error) {
  return absl::StrContains(error, "READONLY") || absl::StrContains(error, "MASTERDOWN");
}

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

}  // namespace

absl::StatusOr<RedisAddress> RedisAddress::FromUrl(const std::string& url) {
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

std::string RedisAddress::Describe(absl::string_view problem) const {
  return absl::StrCat("Redis at ", host, ":", port, ": ", problem);
}

std::string TextOf(const redisReply* reply) { return {reply->str, reply->str + reply->len}; }

bool IsLoading(const absl::Status& status) {
  return absl::StrContains(status.message(), ": LOADING");
}

RedisInfo::RedisInfo(const RedisReply& reply) {
  const std::string text = TextOf(reply.get());
  for (const absl::string_view line : absl::StrSplit(text, "\r\n")) {
    const std::pair<std::string, std::string> field = absl::StrSplit(line, absl::MaxSplits(':', 1));
    fields_.insert(field);
  }
}

std::string RedisInfo::Text(const std::string& field) const {
  const auto found = fields_.find(field);
  return found == fields_.end() ? "" : found->second;
}

int64_t RedisInfo::Number(const std::string& field) const {
  return std::strtoll(Text(field).c_str(), nullptr, 10);
}

RedisConnection::RedisConnection(RedisAddress address, std::atomic<bool>* reachable)
    : address_(std::move(address)), reachable_(reachable), context_(nullptr, redisFree) {}

absl::StatusOr<RedisReply> RedisConnection::Command(const std::vector<std::string>& words) {
  const MutexLock lock(mutex_);
  if (std::chrono::steady_clock::now() < rest_until_) return failure_;
  absl::StatusOr<RedisReply> reply = ConnectAndSend(words);
  // A replica has applied nothing, and the address may lead to its successor by now.
  if (IsReplicaNow(reply.status().message())) reply = ConnectAndSend(words);
  if (reachable_ != nullptr) *reachable_ = context_ != nullptr;
  if (!context_) {
    failure_ = reply.status();
    rest_until_ = std::chrono::steady_clock::now() + kRedisRest;
  }
  return reply;
}

absl::StatusOr<RedisReply> RedisConnection::ConnectAndSend(const std::vector<std::string>& words) {
  if (absl::Status status = context_ ? absl::OkStatus() : Connect(); !status.ok()) {
    context_.reset();
    return status;
  }
  return Send(words);
}

absl::StatusOr<RedisInfo> RedisConnection::Info() {
  FLEETLOC_ASSIGN_OR_RETURN(const RedisReply reply, Command({"INFO"}));
  return RedisInfo(reply);
}

void RedisConnection::Disconnect() {
  const MutexLock lock(mutex_);
  context_.reset();
}

absl::Status RedisConnection::Connect() {
  context_.reset(redisConnectWithTimeout(address_.host.c_str(), address_.port, kRedisTimeout));
  if (context_->err != 0) return absl::UnavailableError(address_.Describe(context_->errstr));
  redisSetTimeout(context_.get(), kRedisTimeout);
  if (!address_.password.empty()) {
    FLEETLOC_RETURN_IF_ERROR(Send({"AUTH", address_.user, address_.password}).status());
  }
  // Before version 7, INFO takes one section at most.
  FLEETLOC_ASSIGN_OR_RETURN(const RedisReply info, Send({"INFO"}));
  FLEETLOC_RETURN_IF_ERROR(CheckFit(RedisInfo(info)));
  if (!address_.database.empty()) {
    FLEETLOC_RETURN_IF_ERROR(Send({"SELECT", address_.database}).status());
  }
  ++incarnation_;
  return absl::OkStatus();
}

absl::Status RedisConnection::CheckFit(const RedisInfo& info) const {
  const auto unfit = [&](absl::string_view reason) {
    return absl::FailedPreconditionError(address_.Describe(reason));
  };
  if (info.Number("redis_version") < 7) {
    return unfit(absl::StrCat("it is version ", info.Text("redis_version"),
                              "; fleetloc needs Redis 7 or later"));
  }
  if (info.Number("cluster_enabled") != 0) {
    return unfit("it is in cluster mode; fleetloc needs one primary, with or without replicas");
  }
  if (absl::StartsWith(info.Text("maxmemory_policy"), "allkeys") && info.Number("maxmemory") > 0) {
    return unfit("it would drop maps when it is full; set maxmemory-policy to noeviction");
  }
  // Meanwhile it also denies having an append-only file.
  if (info.Number("loading") != 0) return absl::UnavailableError(address_.Describe(kLoading));
  if (info.Text("role") == "slave") {
    return absl::UnavailableError(address_.Describe("it is a replica, and not the primary"));
  }
  return absl::OkStatus();
}

absl::StatusOr<RedisReply> RedisConnection::Send(const std::vector<std::string>& words) {
  std::vector<const char*> starts;
  std::vector<size_t> sizes;
  for (const std::string& word : words) {
    starts.push_back(word.data());
    sizes.push_back(word.size());
  }
  RedisReply reply(static_cast<redisReply*>(
                       redisCommandArgv(context_.get(), words.size(), starts.data(), sizes.data())),
                   freeReplyObject);
  if (reply && reply->type != REDIS_REPLY_ERROR) return reply;
  const std::string error = reply ? TextOf(reply.get()) : context_->errstr;
  if (!reply || IsReplicaNow(error) || absl::StartsWith(error, "LOADING")) context_.reset();
  if (Withholds(error)) {
    return absl::FailedPreconditionError(address_.Describe(
        absl::StrCat("it withholds a command that fleetloc needs (", words.front(), ": ", error,
                     "); its user needs the ACL ~fleetloc:* +@read +@write +eval +info +select")));
  }
  if (absl::StartsWith(error, "OOM")) return absl::ResourceExhaustedError(address_.Describe(error));
  return absl::UnavailableError(address_.Describe(error));
}

}  // namespace fleetloc::server
