#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace fleetloc::formats {

// An InvalidArgument error that begins with the file's name.
absl::Status FileError(const std::filesystem::path& path, absl::string_view problem);

absl::Status TooLargeError(const std::filesystem::path& path, size_t max_bytes);

// Reads a file as it is, or refuses one that is longer than `max_bytes`.
absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path, size_t max_bytes);

absl::Status WriteFile(const std::filesystem::path& path, absl::string_view content);

// A descriptor, which the caller closes.
absl::StatusOr<int> OpenForReading(const std::filesystem::path& path);

// Zero for a pipe.
uint64_t SizeOf(const std::filesystem::path& path);

}  // namespace fleetloc::formats
