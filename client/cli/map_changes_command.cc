#include <filesystem>
#include <iostream>
#include <memory>
#include <ranges>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cli/changed_places.h"
#include "client/cli/console.h"
#include "client/cli/map_subcommands.h"
#include "client/cli/new_paths.h"
#include "client/cli/server_flags.h"
#include "client/formats/map/change_picture.h"
#include "client/formats/map/map_file.h"
#include "core/base/status_macros.h"

namespace fleetloc::cli {
namespace {

constexpr size_t kMaxListedPlaces = 20;

struct MapChangesFlags {
  std::string name;
  std::filesystem::path output;
  std::filesystem::path picture;
  bool json = false;
  ServerFlags server;
};

void PrintChangedPlaces(const std::vector<ChangedPlace>& places) {
  Table table = {{"AREA", "APPEARED", "VANISHED"}};
  for (const auto& [box, appeared, vanished] : places | std::views::take(kMaxListedPlaces)) {
    table.push_back(
        {absl::StrFormat("%.1f,%.1f,%.1f,%.1f", box.min.x_m, box.min.y_m, box.max.x_m, box.max.y_m),
         absl::StrCat(appeared), absl::StrCat(vanished)});
  }
  PrintTable(table);
  if (places.size() > kMaxListedPlaces) {
    std::cout << "and " << places.size() - kMaxListedPlaces << " more\n";
  }
}

void PrintProposal(const v1::GetMapChangesResponse& changes) {
  if (changes.resolution_m() == 0) {
    std::cout << "The map has no grid or floor plan to hold scans against.\n";
    return;
  }
  const v1::ChangedCells& changed = changes.changed();
  if (changed.appeared() + changed.vanished() + changed.discovered() == 0 &&
      changes.patches().empty()) {
    std::cout << "The robots propose no change to version " << changes.version() << ".\n";
    return;
  }
  std::cout << "The robots propose these changes to version " << changes.version() << ":\n";
  const auto row = [&](const char* label, uint64_t cells) -> Table::value_type {
    const double area_m2 = cells * changes.resolution_m() * changes.resolution_m();
    return {label, absl::StrCat(cells, " cells"), absl::StrFormat("%.2f m²", area_m2)};
  };
  PrintTable({row("Appeared", changed.appeared()), row("Vanished", changed.vanished()),
              row("Discovered", changed.discovered())});
  if (changes.patches().empty()) return;
  std::cout << "\nWhere, as `map publish --area` takes it, in patches of " << changes.patch_side_m()
            << " m:\n";
  PrintChangedPlaces(FindChangedPlaces(changes));
}

absl::Status WriteProposal(const MapChangesFlags& flags, const client::Client& client,
                           uint32_t present_version) {
  v1::GetMapRequest request;
  request.set_map(flags.name);
  request.set_proposed(true);
  FLEETLOC_ASSIGN_OR_RETURN(const v1::Map proposed, client.GetMapVersion(request));
  std::vector<std::filesystem::path> paths;
  if (!flags.output.empty()) paths = formats::MapFilePaths(proposed, flags.output);
  if (std::ranges::contains(paths, flags.picture)) {
    return absl::InvalidArgumentError("--picture names one of the files that --output writes");
  }
  paths.push_back(flags.picture);
  FLEETLOC_RETURN_IF_ERROR(CheckPathsAreNew(paths));
  if (!flags.picture.empty()) {
    request.set_version(present_version);
    FLEETLOC_ASSIGN_OR_RETURN(const v1::Map present, client.GetMapVersion(request));
    FLEETLOC_RETURN_IF_ERROR(formats::WriteChangePicture(present, proposed, flags.picture));
    PrintNote(absl::StrCat("in ", flags.picture.string(), ", ", formats::kChangePictureLegend));
  }
  return flags.output.empty() ? absl::OkStatus() : formats::WriteMap(proposed, flags.output);
}

absl::Status ShowMapChanges(const MapChangesFlags& flags, const client::Client& client) {
  FLEETLOC_RETURN_IF_ERROR(CheckOutputPath("--output", flags.output, {".yaml", ".yml"}));
  FLEETLOC_RETURN_IF_ERROR(CheckOutputPath("--picture", flags.picture, {".png"}));
  FLEETLOC_ASSIGN_OR_RETURN(const v1::GetMapChangesResponse changes,
                            client.GetMapChanges(flags.name));
  if (!flags.output.empty() || !flags.picture.empty()) {
    FLEETLOC_RETURN_IF_ERROR(WriteProposal(flags, client, changes.version()));
  }
  flags.json ? PrintJson(changes) : PrintProposal(changes);
  return absl::OkStatus();
}

}  // namespace

void AddMapChangesCommand(Command map) {
  auto flags = std::make_shared<MapChangesFlags>();
  Command changes =
      map.Subcommand("changes", "Shows what the robots' scans propose to change on a map.",
                     "fleetloc map changes depot --picture changes.png");
  changes.Option("name", "NAME", flags->name, "The map's name.").Required();
  changes.Option("--picture", "FILE", flags->picture,
                 "A new PNG file of the proposed map over the present one.");
  changes.Option("--output", "FILE", flags->output,
                 "A new YAML file for the proposed map; its images go beside it.");
  changes.Switch("--json", flags->json, "Prints JSON.");
  RunsOnServer(changes, flags, ShowMapChanges);
}

}  // namespace fleetloc::cli
