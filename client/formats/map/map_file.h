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
  // The files that were read: the YAML file, and then its images.
  std::vector<std::filesystem::path> sources;
};

// Reads a YAML file with a map_server grid, polygons, landmarks or zones; see docs/formats.md.
// Every cell of a grid comes back as 0, 99, 100 or 255.
absl::StatusOr<MapFile> ReadMap(const std::filesystem::path& yaml_path);

// Writes what ReadMap reads back as `map`, with the same digest if its cells have only the values
// above. A grid goes beside the YAML file as STEM.pgm, and its movability as STEM.movability.png.
// Replaces files of those names, and leaves no half-written one.
absl::Status WriteMap(const v1::Map& map, const std::filesystem::path& yaml_path);

// The files that WriteMap writes.
std::vector<std::filesystem::path> MapFilePaths(const v1::Map& map,
                                                const std::filesystem::path& yaml_path);

}  // namespace fleetloc::formats
