#pragma once

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"
#include "client/formats/map/map_file.h"
#include "formats/yaml.h"

// The occupancy grid of a map file, in the form of Nav2's map server from Jazzy on.
namespace fleetloc::formats {

inline constexpr const char* kGridKeys[] = {"image",           "resolution",  "origin", "negate",
                                            "occupied_thresh", "free_thresh", "mode"};

// Adds the grid, and notes about thresholds that look wrong. The image's path starts at `folder`.
absl::Status ReadGridLayer(const Yaml& top, const std::filesystem::path& folder, MapFile& file);

// Writes the image, and returns the YAML lines for a file beside it.
absl::StatusOr<std::string> WriteGridLayer(const v1::OccupancyGrid& grid,
                                           const std::filesystem::path& image_path);

}  // namespace fleetloc::formats
