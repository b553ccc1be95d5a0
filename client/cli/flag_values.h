#pragma once

#include <concepts>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "core/geometry/pose.h"
#include "core/geometry/region.h"

namespace fleetloc::formats {
struct HeightBand;
struct Transform;
}  // namespace fleetloc::formats

// The types that a flag can have. Each returns InvalidArgument that quotes the text.
namespace fleetloc::cli {

absl::Status ParseFlag(const std::string& text, std::string& value);
absl::Status ParseFlag(const std::string& text, std::filesystem::path& value);
absl::Status ParseFlag(const std::string& text, std::vector<std::string>& values);
// Finite.
absl::Status ParseFlag(const std::string& text, double& value);
// X,Y,YAW.
absl::Status ParseFlag(const std::string& text, Pose& value);
// MIN_X,MIN_Y,MAX_X,MAX_Y.
absl::Status ParseFlag(const std::string& text, Region& value);
// FRAME=X,Y,Z,ROLL,PITCH,YAW. Adds to `mounts`.
absl::Status ParseFlag(const std::string& text, std::map<std::string, formats::Transform>& mounts);
// MIN,MAX.
absl::Status ParseFlag(const std::string& text, formats::HeightBand& value);

template <std::integral T>
absl::Status ParseFlag(const std::string& text, T& value) {
  if (absl::SimpleAtoi(text, &value)) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("'", text, "' is not a whole number in range"));
}

template <typename T>
absl::Status ParseFlag(const std::string& text, std::optional<T>& value) {
  return ParseFlag(text, value.emplace());
}

// Refuses a file to be written whose folder is missing or whose extension is another, before any
// work is done. A slip of the tab key then cannot destroy a map or a bag. An empty path passes, as
// does a device.
absl::Status CheckOutputPath(const std::string& flag, const std::filesystem::path& path,
                             const std::vector<std::string>& extensions);

}  // namespace fleetloc::cli
