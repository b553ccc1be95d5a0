#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/base/mutex.h"

// Bearer tokens. Each is 256 random bits, so a plain SHA-256 is all that the file needs to hold:
// one line for each, "HASH ROLE NAME".
namespace fleetloc::server {

enum class Role { kRobot, kViewer, kOperator };
const char* RoleName(Role role);

struct Caller {
  // For a robot, also its session.
  std::string name;
  Role role = Role::kRobot;
};

// Returns a new token for each caller, or adds none. Creates the file if it is missing.
absl::StatusOr<std::vector<std::string>> AddTokens(const std::filesystem::path& folder,
                                                   const std::vector<Caller>& callers);
// Revokes all of them, or none.
absl::Status RevokeTokens(const std::filesystem::path& folder,
                          const std::vector<std::string>& names);
absl::StatusOr<std::vector<Caller>> ListTokens(const std::filesystem::path& folder);

// The tokens that a running server accepts. It reads the file again twice a second, and accepts
// only what it could read then. Thread-safe.
class TokenRegistry {
 public:
  static absl::StatusOr<std::unique_ptr<TokenRegistry>> Open(const std::filesystem::path& folder);

  std::optional<Caller> Find(absl::string_view token) const;

 private:
  void Reload(const std::filesystem::path& path);

  absl::StatusOr<std::string> text_;
  mutable Mutex mutex_;
  absl::flat_hash_map<std::string, Caller> by_hash_ ABSL_GUARDED_BY(mutex_);
  std::jthread reloader_;
};

}  // namespace fleetloc::server
