#pragma once

#include <filesystem>

#include "absl/status/statusor.h"
#include "fleetloc/v1/options.pb.h"

namespace fleetloc::formats {

// Reads a YAML file of options, nested (`scan: {max_beams: 90}`) or dotted (`scan.max_beams: 90`).
// Only the options that the file names are set, so the result can be merged over others.
absl::StatusOr<v1::Options> ReadConfigFile(const std::filesystem::path& path);

}  // namespace fleetloc::formats
