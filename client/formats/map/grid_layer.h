#pragma once

#include <filesystem>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/map/map_file.h"
#include "client/formats/map/new_files.h"
#include "formats/yaml.h"

// The occupancy grid of a map file, in the form of Nav2's map server from Jazzy on.
namespace fleetloc::formats {

inline constexpr const char* kGridKeys[] = {"image",  "resolution",      "origin",
                                            "negate", "occupied_thresh", "free_thresh",
                                            "mode",   "faint_walls",     "movability"};

// Adds the grid, and notes about thresholds that look wrong. The images' paths start at `folder`.
absl::Status ReadGridLayer(const Yaml& top, const std::filesystem::path& folder, MapFile& file);

// Where the images of the grid in that YAML file go: the cells', then the movability's if it has
// one.
std::vector<std::filesystem::path> GridImagePaths(const v1::OccupancyGrid& grid,
                                                  const std::filesystem::path& yaml_path);

// Those images, and then the YAML file with only the grid's lines.
absl::StatusOr<std::vector<NewFile>> FormatGridLayer(const v1::OccupancyGrid& grid,
                                                     const std::filesystem::path& yaml_path);

// Fails unless the grid fits in an image, and each of its layers has a byte for every cell.
absl::Status CheckGridSize(const v1::OccupancyGrid& grid);

}  // namespace fleetloc::formats
