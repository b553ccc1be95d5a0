#include <algorithm>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/cli/commands.h"
#include "client/cli/console.h"
#include "client/cli/map_subcommands.h"
#include "client/cli/new_paths.h"
#include "client/cli/served_map.h"
#include "client/cli/server_flags.h"
#include "client/formats/map/map_file.h"
#include "core/base/status_macros.h"

namespace fleetloc::cli {
namespace {

struct MapFlags {
  std::filesystem::path file;
  std::string name;
  std::optional<uint32_t> version;
  bool proposed = false;
  bool new_version = false;
  bool json = false;
  ServerFlags server;
};

absl::Status PrintMapInfo(const MapFlags& flags) {
  FLEETLOC_ASSIGN_OR_RETURN(const v1::Map map, ReadMapAloud(flags.file));
  const v1::OccupancyGrid& grid = map.grid();
  const double occupied = std::ranges::count(grid.cells(), 100);
  const double free = std::ranges::count(grid.cells(), 0);
  std::vector<Figure> figures;
  if (map.has_grid() || flags.json) {
    figures = {{"width", "Width", static_cast<double>(grid.width()), "cells"},
               {"height", "Height", static_cast<double>(grid.height()), "cells"},
               {"resolution", "Resolution", grid.resolution_m(), "m", 4},
               {"origin_x", "Origin x", grid.origin().x_m(), "m", 3},
               {"origin_y", "Origin y", grid.origin().y_m(), "m", 3},
               {"origin_yaw", "Origin yaw", grid.origin().yaw_rad(), "rad", 3},
               {"occupied", "Occupied", occupied, "cells"},
               {"free", "Free", free, "cells"},
               {"unknown", "Unknown", grid.cells().size() - occupied - free, "cells"}};
  }
  const auto add_layer = [&](const char* key, const char* label, double count) {
    if (count > 0 || flags.json) figures.push_back({key, label, count});
  };
  add_layer("polygons", "Polygons", map.has_floor_plan() + map.floor_plan().blocks_size());
  add_layer("landmarks", "Landmarks", map.landmarks_size());
  add_layer("zones", "Zones", map.zones_size());
  add_layer("movable_areas", "Movable areas", map.movable_areas_size());
  add_layer("fixed_areas", "Fixed areas", map.fixed_areas_size());
  add_layer("movable_cells", "Movable cells",
            grid.movability().size() - std::ranges::count(grid.movability(), 0));
  PrintFigures(figures, flags.json);
  return absl::OkStatus();
}

void PrintMaps(const v1::ListMapsResponse& list) {
  Table table = {{"NAME", "GRID", "POLYGONS", "LANDMARKS", "ZONES", "VERSION", "DIGEST"}};
  for (const v1::MapInfo& map : list.maps()) {
    table.push_back({map.name(),
                     map.width() == 0 ? "-"
                                      : absl::StrCat(map.width(), " x ", map.height(), " at ",
                                                     map.resolution_m(), " m"),
                     absl::StrCat(map.polygon_count()), absl::StrCat(map.landmark_count()),
                     absl::StrCat(map.zone_count()), absl::StrCat(map.version()), map.digest()});
  }
  PrintTable(table);
}

absl::Status LoadMapFile(const MapFlags& flags, const client::Client& client) {
  FLEETLOC_ASSIGN_OR_RETURN(const v1::Map map, ReadMapAloud(flags.file));
  const absl::StatusOr<v1::MapInfo> info =
      flags.new_version ? client.LoadMapVersion(flags.name, map) : client.LoadMap(flags.name, map);
  if (absl::IsAlreadyExists(info.status())) {
    return absl::AlreadyExistsError(absl::StrCat(
        info.status().message(),
        "\nIf this map is drawn in the same frame, --new-version moves the name's robots to it."));
  }
  v1::ListMapsResponse loaded;
  FLEETLOC_ASSIGN_OR_RETURN(*loaded.add_maps(), info);
  PrintMaps(loaded);
  return absl::OkStatus();
}

absl::Status ListLoadedMaps(const MapFlags& flags, const client::Client& client) {
  FLEETLOC_ASSIGN_OR_RETURN(const v1::ListMapsResponse list, client.ListMaps());
  flags.json ? PrintJson(list) : PrintMaps(list);
  return absl::OkStatus();
}

absl::Status SaveLoadedMap(const MapFlags& flags, const client::Client& client) {
  FLEETLOC_RETURN_IF_ERROR(CheckOutputPath("--output", flags.file, {".yaml", ".yml"}));
  v1::GetMapRequest request;
  request.set_map(flags.name);
  if (flags.version) request.set_version(*flags.version);
  if (flags.proposed) request.set_proposed(true);
  FLEETLOC_ASSIGN_OR_RETURN(const v1::Map map, client.GetMapVersion(request));
  FLEETLOC_RETURN_IF_ERROR(CheckPathsAreNew(formats::MapFilePaths(map, flags.file)));
  return formats::WriteMap(map, flags.file);
}

absl::Status DeleteLoadedMap(const MapFlags& flags, const client::Client& client) {
  return client.DeleteMap(flags.name);
}

}  // namespace

void AddMapCommand(Command parent) {
  auto flags = std::make_shared<MapFlags>();
  Command map = parent.Subcommand("map", "Inspects map files and manages a server's maps.",
                                  "fleetloc map load depot.yaml --name depot");

  AddMapUpdateCommand(map);

  Command info = map.Subcommand("info", "Shows how a map file is read.",
                                "fleetloc map info depot.yaml --json");
  info.Option("file", "FILE", flags->file, "The map's YAML file.").Required();
  info.Switch("--json", flags->json, "Prints JSON.");
  info.Runs([flags] { return PrintMapInfo(*flags); });

  Command load = map.Subcommand("load", "Uploads a map file to a server.",
                                "fleetloc map load depot.yaml --name depot");
  load.Option("file", "FILE", flags->file, "The map's YAML file.").Required();
  load.Option("--name", "NAME", flags->name, "What robots will call it.").Required();
  load.Switch("--new-version", flags->new_version,
              "Replaces the content of a name in use. Its robots keep their poses, so the map must "
              "be drawn in the same frame.");
  RunsOnServer(load, flags, LoadMapFile);

  Command list = map.Subcommand("list", "Lists a server's maps.", "fleetloc map list");
  list.Switch("--json", flags->json, "Prints JSON.");
  RunsOnServer(list, flags, ListLoadedMaps);

  Command save = map.Subcommand("save", "Downloads a map from a server.",
                                "fleetloc map save depot --output copy.yaml");
  save.Option("name", "NAME", flags->name, "The map's name or digest.").Required();
  save.Option("--output", "FILE", flags->file, "A new YAML file; a grid goes beside it.")
      .Required();
  const Flag version =
      save.Option("--version", "N", flags->version, "That version in place of the present one.")
          .Between(1, UINT32_MAX);
  save.Switch("--proposed", flags->proposed, "The map that the robots' scans propose.")
      .Excludes(version);
  RunsOnServer(save, flags, SaveLoadedMap);

  AddMapChangesCommand(map);
  AddMapVersionCommands(map);

  Command remove =
      map.Subcommand("delete", "Deletes a map from a server.", "fleetloc map delete depot");
  remove.Option("name", "NAME", flags->name, "The map's name.").Required();
  RunsOnServer(remove, flags, DeleteLoadedMap);
}

}  // namespace fleetloc::cli
