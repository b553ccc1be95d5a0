#include <algorithm>
#include <filesystem>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cli/commands.h"
#include "client/cli/console.h"
#include "client/cli/log_updates.h"
#include "client/cli/option_flags.h"
#include "client/formats/map/change_picture.h"
#include "client/formats/map/map_file.h"
#include "core/base/status_macros.h"
#include "core/mapping/remap.h"
#include "proto/convert.h"
#include "server/fleet/messages.h"
#include "server/fleet/validation.h"

namespace fleetloc::cli {
namespace {

struct MapUpdateFlags {
  std::filesystem::path picture() const {
    return std::filesystem::path(output).replace_extension(".changes.png");
  }

  std::filesystem::path map;
  std::vector<std::string> logs;
  std::filesystem::path output;
  std::optional<Pose> initial_pose;
  bool json = false;
  OptionFlags options;
  formats::RosNames names;
};

absl::Status CheckInputsStay(const MapUpdateFlags& flags, const formats::MapFile& input) {
  v1::Map written;
  written.mutable_grid()->set_movability("any");
  std::vector<std::filesystem::path> outputs = formats::MapFilePaths(written, flags.output);
  outputs.push_back(flags.picture());
  std::vector<std::filesystem::path> inputs = input.sources;
  inputs.insert(inputs.end(), flags.logs.begin(), flags.logs.end());
  for (const std::string& log : flags.logs)
    inputs.push_back(std::filesystem::path(log) / "metadata.yaml");
  for (const std::filesystem::path& output : outputs) {
    for (const std::filesystem::path& source : inputs) {
      std::error_code missing;
      if (!std::filesystem::equivalent(output, source, missing)) continue;
      return absl::InvalidArgumentError(absl::StrCat("--output would overwrite the input ",
                                                     source.string(), "; give it another name"));
    }
  }
  return absl::OkStatus();
}

// Prints the log's notes the first time that it is played.
RecordedDrive DriveOf(const std::string& path, const formats::NameChoices& names) {
  return [path, names, noted = false](ObservationSink sink) mutable -> absl::Status {
    FLEETLOC_ASSIGN_OR_RETURN(const auto log, formats::OpenLog(path, names));
    const auto skipped = ForEachValidUpdate(
        *log, [&](const v1::UpdateRequest& update) { return sink(server::ObservationOf(update)); });
    if (!std::exchange(noted, true)) {
      PrintNotes(log->TakeNotes());
      if (skipped.ok()) PrintNotes(*skipped);
    }
    return skipped.status();
  };
}

// Before any of them is played, so that a slip in the last one's name costs no wait.
absl::Status CheckLogs(const std::vector<std::string>& logs, const formats::NameChoices& names) {
  for (auto log = logs.begin(); log != logs.end(); ++log) {
    std::error_code missing;
    if (std::filesystem::is_other(*log, missing)) {
      return absl::InvalidArgumentError(
          absl::StrCat(*log, " is a pipe or a device, and a log is read more than once"));
    }
    if (std::any_of(logs.begin(), log, [&](const std::string& other) {
          return std::filesystem::equivalent(*log, other, missing);
        })) {
      return absl::InvalidArgumentError(
          absl::StrCat("--log names ", *log, " twice, and a drive cannot confirm itself"));
    }
    FLEETLOC_RETURN_IF_ERROR(formats::OpenLog(*log, names).status());
  }
  return absl::OkStatus();
}

absl::Status TellOfLostDrives(const std::vector<std::string>& logs,
                              const std::vector<DriveReport>& drives) {
  for (size_t i = 0; i < logs.size(); ++i) {
    if (drives[i].localized()) continue;
    PrintNote(
        absl::StrFormat("%s does not localize on this map and changes nothing: it was tracked in "
                        "%.0f %% of its %d scans",
                        logs[i], 100 * drives[i].tracked_share(), drives[i].scan_count));
  }
  if (std::ranges::any_of(drives, &DriveReport::localized)) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "no log localizes on this map, so nothing was written; `fleetloc replay` says why. If the "
      "map is the right one, give --initial-pose");
}

absl::Status RunMapUpdate(const MapUpdateFlags& flags) {
  FLEETLOC_RETURN_IF_ERROR(CheckOutputPath("--output", flags.output, {".yaml", ".yml"}));
  FLEETLOC_ASSIGN_OR_RETURN(const formats::AmclParams params, flags.options.Read());
  if (!params.options.refinement().enabled()) {
    return absl::InvalidArgumentError(
        "refinement.enabled is false, and only scans that are aligned can mend a map");
  }
  FLEETLOC_ASSIGN_OR_RETURN(const formats::MapFile input, formats::ReadMap(flags.map));
  PrintNotes(input.notes);
  FLEETLOC_RETURN_IF_ERROR(server::Validate(input.map));
  FLEETLOC_RETURN_IF_ERROR(CheckInputsStay(flags, input));
  const formats::NameChoices names{.required = flags.names, .preferred = params.names};
  FLEETLOC_RETURN_IF_ERROR(CheckLogs(flags.logs, names));

  std::vector<RecordedDrive> drives;
  drives.reserve(flags.logs.size());
  for (const std::string& log : flags.logs) drives.push_back(DriveOf(log, names));
  Prior prior;
  if (flags.initial_pose) prior = GaussianPose{*flags.initial_pose};
  FLEETLOC_ASSIGN_OR_RETURN(const Remapped remapped,
                            Remap(server::LayersOf(input.map), drives, params.options, prior));
  FLEETLOC_RETURN_IF_ERROR(TellOfLostDrives(flags.logs, remapped.drives));

  v1::Map updated = input.map;
  server::Apply(remapped.proposal, updated);
  FLEETLOC_RETURN_IF_ERROR(formats::WriteMap(updated, flags.output));
  FLEETLOC_RETURN_IF_ERROR(formats::WriteChangePicture(input.map, updated, flags.picture()));

  const auto count = [](size_t number) { return static_cast<double>(number); };
  const ChangedCells& changed = remapped.proposal.changed;
  PrintFigures({{"logs_used", "Logs used",
                 count(std::ranges::count_if(remapped.drives, &DriveReport::localized))},
                {"appeared_cells", "Appeared", count(changed.appeared), "cells"},
                {"vanished_cells", "Vanished", count(changed.vanished), "cells"},
                {"discovered_cells", "Discovered", count(changed.discovered), "cells"}},
               flags.json);
  if (!flags.json) {
    std::cout << "Wrote " << flags.output.string() << ", and " << flags.picture().string() << ": "
              << formats::kChangePictureLegend << ".\n";
  }
  return absl::OkStatus();
}

}  // namespace

void AddMapUpdateCommand(Command map) {
  auto flags = std::make_shared<MapUpdateFlags>();
  Command update =
      map.Subcommand("update", "Brings a map file up to date from recorded drives, with no server.",
                     "fleetloc map update --map depot.yaml --log monday_bag/ --log tuesday_bag/ "
                     "--output depot2.yaml");
  update.Option("--map", "FILE", flags->map, "A map's YAML file. It is never changed.").Required();
  update
      .Option("--log", "PATH", flags->logs,
              "A ROS bag, a CARMEN log or a flight recording. Repeat it, the oldest first.")
      .Required();
  update
      .Option("--output", "FILE.yaml", flags->output,
              "The new map. A picture of what changed goes beside it, as FILE.changes.png.")
      .Required();
  update.Option(
      "--initial-pose", "X,Y,YAW", flags->initial_pose,
      "Where the robot starts in every log. Default: it is searched for on the whole map.");
  update.Switch("--json", flags->json, "Prints the result as JSON.");
  flags->options.AddTo(update);
  AddRosNameFlags(update, flags->names);
  update.Runs([flags] { return RunMapUpdate(*flags); });
}

}  // namespace fleetloc::cli
