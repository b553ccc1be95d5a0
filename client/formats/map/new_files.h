#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace fleetloc::formats {

struct NewFile {
  std::filesystem::path path;
  std::string content;
};

// Writes each under another name, and only then gives them their own, in order. So a full disk
// leaves no part of a file behind, and what had those names stays as it was.
absl::Status WriteTogether(const std::vector<NewFile>& files);

}  // namespace fleetloc::formats
