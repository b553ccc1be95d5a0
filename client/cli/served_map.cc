#include "client/cli/served_map.h"

#include <filesystem>
#include <random>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/cli/console.h"
#include "client/formats/map/map_file.h"
#include "core/base/status_macros.h"
#include "proto/digest.h"

namespace fleetloc::cli {

absl::StatusOr<v1::Map> ReadMapAloud(const std::filesystem::path& path) {
  FLEETLOC_ASSIGN_OR_RETURN(formats::MapFile file, formats::ReadMap(path));
  PrintNotes(file.notes);
  return std::move(file.map);
}

absl::StatusOr<std::string> ServeMap(const client::Client& client, const std::string& label,
                                     const v1::Map& map) {
  const std::string digest = MapDigest(map);
  absl::StatusOr<v1::MapInfo> info = client.DescribeMap(digest);
  if (absl::IsNotFound(info.status())) {
    absl::StatusOr<v1::MapInfo> loaded = client.LoadMap(label + "-" + digest.substr(0, 12), map);
    // For a robot's token, the first error is the one that says what to do.
    if (!absl::IsPermissionDenied(loaded.status())) info = std::move(loaded);
  }
  FLEETLOC_RETURN_IF_ERROR(info.status());
  return info->name();
}

bool NamesMapFile(const Service& service, const std::filesystem::path& file_or_name) {
  std::error_code ignored;
  return service.embedded || std::filesystem::is_regular_file(file_or_name, ignored) ||
         file_or_name.extension() == ".yaml" || file_or_name.has_parent_path();
}

absl::StatusOr<ServedMap> ServeMapFlag(const Service& service, const std::string& file_or_name) {
  if (!NamesMapFile(service, file_or_name)) return ServedMap{file_or_name};
  FLEETLOC_ASSIGN_OR_RETURN(v1::Map map, ReadMapAloud(file_or_name));
  // A new server has no map that a digest could find.
  if (service.embedded) {
    FLEETLOC_RETURN_IF_ERROR(service.client.LoadMap("map", map).status());
    return ServedMap{"map", std::move(map)};
  }
  FLEETLOC_ASSIGN_OR_RETURN(std::string name, ServeMap(service.client, "map", map));
  return ServedMap{std::move(name), std::move(map)};
}

std::string UniqueName(const std::string& prefix) {
  return absl::StrCat(prefix, "-", absl::Hex(std::random_device()(), absl::kZeroPad8));
}

}  // namespace fleetloc::cli
