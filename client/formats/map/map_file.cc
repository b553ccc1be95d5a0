#include "client/formats/map/map_file.h"

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/formats/io/input.h"
#include "client/formats/io/text.h"
#include "client/formats/map/feature_layers.h"
#include "client/formats/map/grid_layer.h"
#include "core/base/status_macros.h"
#include "formats/yaml.h"

namespace fleetloc::formats {
namespace {

// As Nav2 does, because a shell leaves "--map=~/map.yaml" as it is.
std::filesystem::path ExpandHome(const std::filesystem::path& path) {
  const char* home = std::getenv("HOME");
  if (home == nullptr || !absl::StartsWith(path.native(), "~/")) return path;
  return home + path.native().substr(1);
}

bool NamesAnImage(const std::filesystem::path& path) {
  const std::string extension = absl::AsciiStrToLower(path.extension().string());
  return extension == ".pgm" || extension == ".png" || extension == ".bmp";
}

// Nav2 ignores keys that it does not know, and other tools add their own.
absl::Status CheckMapKeys(const Yaml& top, MapFile& file) {
  std::set<std::string> seen;
  std::vector<std::string> ignored;
  for (const Yaml& entry : top.Entries()) {
    const std::string& key = entry.key();
    if (std::ranges::count(kGridKeys, key) + std::ranges::count(kFeatureKeys, key) == 0) {
      ignored.push_back(Quoted(key));
    } else if (!seen.insert(key).second) {
      return entry.Error("is given twice");
    }
  }
  if (!ignored.empty()) {
    file.notes.push_back(absl::StrCat("ignored unknown keys: ", absl::StrJoin(ignored, ", ")));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<MapFile> ReadMap(const std::filesystem::path& yaml_path) {
  const std::filesystem::path path = ExpandHome(yaml_path);
  if (NamesAnImage(path)) {
    return FileError(path, "is an image; give the YAML file with its resolution and origin");
  }
  FLEETLOC_ASSIGN_OR_RETURN(const Yaml top, Yaml::Load(path));
  MapFile file;
  file.sources = {path};
  FLEETLOC_RETURN_IF_ERROR(CheckMapKeys(top, file));
  FLEETLOC_RETURN_IF_ERROR(ReadFeatureLayers(top, file.map));
  const v1::Map& map = file.map;
  if (std::ranges::any_of(kGridKeys, [&](const char* key) { return top[key].present(); })) {
    if (map.has_floor_plan()) return top["floor_plan"].Error("cannot be given with an image");
    FLEETLOC_RETURN_IF_ERROR(ReadGridLayer(top, path.parent_path(), file));
  } else if (!map.has_floor_plan() && map.landmarks().empty() && map.zones().empty()) {
    return FileError(path, "is not a map: it has no image, floor_plan, landmarks or zones");
  }
  for (std::string& note : file.notes) note = absl::StrCat(path.string(), ": ", note);
  return file;
}

absl::Status WriteMap(const v1::Map& map, const std::filesystem::path& yaml_path) {
  if (NamesAnImage(yaml_path)) return FileError(yaml_path, "names an image; expected a YAML file");
  std::vector<NewFile> files = {{yaml_path, ""}};
  if (map.has_grid()) {
    FLEETLOC_ASSIGN_OR_RETURN(files, FormatGridLayer(map.grid(), yaml_path));
  }
  files.back().content += FormatFeatureLayers(map);
  return WriteTogether(files);
}

std::vector<std::filesystem::path> MapFilePaths(const v1::Map& map,
                                                const std::filesystem::path& yaml_path) {
  std::vector<std::filesystem::path> paths = {yaml_path};
  if (map.has_grid())
    std::ranges::move(GridImagePaths(map.grid(), yaml_path), std::back_inserter(paths));
  return paths;
}

}  // namespace fleetloc::formats
