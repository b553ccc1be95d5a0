#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "fleetloc/v1/map.pb.h"

namespace fleetloc::formats {

struct MapFile {
  v1::Map map;
  // What the user should know about the file, one sentence or two each.
  std::vector<std::string> notes;
};

// Reads a YAML file with a map_server grid, polygons, landmarks or zones; see docs/formats.md.
// Every cell of a grid comes back as 0, 100 or 255.
absl::StatusOr<MapFile> ReadMap(const std::filesystem::path& yaml_path);

// Writes what ReadMap reads back as `map`. A grid goes beside the YAML file, as a PGM image with
// the same stem.
absl::Status WriteMap(const v1::Map& map, const std::filesystem::path& yaml_path);

}  // namespace fleetloc::formats
