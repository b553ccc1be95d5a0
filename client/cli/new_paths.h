#pragma once

#include <filesystem>
#include <vector>

#include "absl/status/status.h"

namespace fleetloc::cli {

// Refuses to go on if any of these files exists. A map's images are files that the user did not
// name, and may well be the only originals.
inline absl::Status CheckPathsAreNew(const std::vector<std::filesystem::path>& paths) {
  for (const std::filesystem::path& path : paths) {
    std::error_code ignored;
    if (std::filesystem::exists(path, ignored)) {
      return absl::AlreadyExistsError(path.string() + " exists; remove it or choose another name");
    }
  }
  return absl::OkStatus();
}

}  // namespace fleetloc::cli
