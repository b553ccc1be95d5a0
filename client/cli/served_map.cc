#include "client/cli/served_map.h"

#include <algorithm>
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

absl::StatusOr<std::vector<std::string>> MapLabels(const Service& service,
                                                   const std::vector<std::string>& flags) {
  std::vector<std::string> labels;
  for (const std::string& flag : flags) {
    std::string label =
        NamesMapFile(service, flag) ? std::filesystem::path(flag).stem().string() : flag;
    if (const auto same = std::ranges::find(labels, label); same != labels.end()) {
      return absl::InvalidArgumentError(
          absl::StrCat("--map ", flags[same - labels.begin()], " and --map ", flag,
                       " would both be called '", label, "'; give each floor a name of its own"));
    }
    labels.push_back(std::move(label));
  }
  return labels;
}

absl::StatusOr<std::vector<ServedMap>> ServeMapFlags(const Service& service,
                                                     const std::vector<std::string>& flags) {
  FLEETLOC_ASSIGN_OR_RETURN(const std::vector<std::string> labels, MapLabels(service, flags));
  std::vector<ServedMap> maps;
  for (size_t i = 0; i < flags.size(); ++i) {
    ServedMap map = {.name = flags[i], .label = labels[i]};
    if (NamesMapFile(service, flags[i])) {
      FLEETLOC_ASSIGN_OR_RETURN(map.content, ReadMapAloud(flags[i]));
    }
    // A new server has no map that a digest could find.
    if (service.embedded) {
      map.name = i == 0 ? "map" : absl::StrCat("map-", i + 1);
      FLEETLOC_RETURN_IF_ERROR(service.client.LoadMap(map.name, *map.content).status());
    } else if (map.content) {
      FLEETLOC_ASSIGN_OR_RETURN(map.name, ServeMap(service.client, "map", *map.content));
    }
    if (const auto same = std::ranges::find(maps, map.name, &ServedMap::name); same != maps.end()) {
      return absl::InvalidArgumentError(
          absl::StrCat("--map ", flags[same - maps.begin()], " and --map ", flags[i],
                       " are the same map on the server; give it once"));
    }
    maps.push_back(std::move(map));
  }
  return maps;
}

std::string UniqueName(const std::string& prefix) {
  return absl::StrCat(prefix, "-", absl::Hex(std::random_device()(), absl::kZeroPad8));
}

}  // namespace fleetloc::cli
