#pragma once

#include <hiredis/hiredis.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/base/mutex.h"

namespace fleetloc::server {

struct RedisAddress {
  static absl::StatusOr<RedisAddress> FromUrl(const std::string& url);

  // "Redis at HOST:PORT: PROBLEM".
  std::string Describe(absl::string_view problem) const;

  std::string user;
  std::string password;
  std::string host;
  int port = 6379;
  std::string database;
};

using RedisReply = std::unique_ptr<redisReply, void (*)(void*)>;
std::string TextOf(const redisReply* reply);

// The fields of a reply to INFO.
class RedisInfo {
 public:
  explicit RedisInfo(const RedisReply& reply);

  // Empty or zero if there is no such field.
  std::string Text(const std::string& field) const;
  int64_t Number(const std::string& field) const;

 private:
  std::map<std::string, std::string> fields_;
};

// A connection to the Redis that takes writes at an address. It connects again when that one has
// gone or has become a replica, and checks each time that fleetloc can work with what it finds.
//
// Errors are FailedPrecondition for a Redis that is unfit or withholds the command,
// ResourceExhausted if it is full, and Unavailable otherwise. Thread-safe.
class RedisConnection {
 public:
  // `reachable`, if given, is kept true while there is a connection.
  explicit RedisConnection(RedisAddress address, std::atomic<bool>* reachable = nullptr);

  absl::StatusOr<RedisReply> Command(const std::vector<std::string>& words);
  absl::StatusOr<RedisInfo> Info();
  void Disconnect();

  // How often it has connected.
  uint64_t incarnation() const { return incarnation_; }
  const RedisAddress& address() const { return address_; }

 private:
  absl::StatusOr<RedisReply> ConnectAndSend(const std::vector<std::string>& words)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Connect() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status CheckFit(const RedisInfo& info) const;
  // Drops the connection if it is of no further use.
  absl::StatusOr<RedisReply> Send(const std::vector<std::string>& words)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const RedisAddress address_;
  std::atomic<bool>* const reachable_;
  std::atomic<uint64_t> incarnation_ = 0;
  Mutex mutex_;
  std::unique_ptr<redisContext, void (*)(redisContext*)> context_ ABSL_GUARDED_BY(mutex_);
  std::chrono::steady_clock::time_point rest_until_ ABSL_GUARDED_BY(mutex_);
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
};

// Whether the error is that of a Redis which is still reading its files.
bool IsLoading(const absl::Status& status);

}  // namespace fleetloc::server
