#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace fleetloc::server {

// The files of a credentials folder.
inline constexpr char kCertificateFile[] = "server.crt";
inline constexpr char kKeyFile[] = "server.key";
inline constexpr char kTokensFile[] = "tokens";

absl::StatusOr<std::string> ReadCredentialsFile(const std::filesystem::path& path);

// A reader sees the old content or the new, even after a power cut.
absl::Status ReplaceFile(const std::filesystem::path& path, const std::string& content,
                         mode_t mode);

}  // namespace fleetloc::server
