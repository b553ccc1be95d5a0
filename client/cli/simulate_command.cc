#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/cli/commands.h"
#include "client/cli/console.h"
#include "client/cli/option_flags.h"
#include "client/cli/served_map.h"
#include "client/cli/server_flags.h"
#include "client/experiments/tables.h"
#include "client/formats/log/recording.h"
#include "client/formats/log/tum.h"
#include "client/formats/map/map_file.h"
#include "client/scenarios/messages.h"
#include "core/base/status_macros.h"

namespace fleetloc::cli {
namespace {

constexpr int kDefaultSimulatedRuns = 20;

struct SimulateFlags {
  std::string scenario;
  std::string experiment;
  std::string filter;
  std::optional<int> runs;
  uint64_t seed = 1;
  std::filesystem::path save_folder;
  OptionFlags options;
  ServerFlags server;
};

// Keeps the item called `name`, or all if that is empty.
template <typename Item>
absl::Status KeepNamed(const std::string& flag, const std::string& name, std::vector<Item>& items) {
  if (name.empty()) return absl::OkStatus();
  const std::string names = absl::StrJoin(
      items, ", ", [](std::string* text, const Item& item) { text->append(item.name); });
  std::erase_if(items, [&](const Item& item) { return item.name != name; });
  if (!items.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat(flag, ": '", name, "' is none of ", names));
}

absl::StatusOr<std::vector<sim::Experiment>> ChosenExperiments(const SimulateFlags& flags) {
  FLEETLOC_ASSIGN_OR_RETURN(const formats::AmclParams overrides, flags.options.Read());
  std::vector<sim::Experiment> experiments = sim::ExperimentsOn(*sim::FindScenario(flags.scenario));
  FLEETLOC_RETURN_IF_ERROR(KeepNamed("--experiment", flags.experiment, experiments));
  for (sim::Experiment& experiment : experiments) {
    FLEETLOC_RETURN_IF_ERROR(
        KeepNamed("--filter for " + experiment.name, flags.filter, experiment.filters));
    for (sim::Filter& filter : experiment.filters) filter.options.MergeFrom(overrides.options);
  }
  return experiments;
}

absl::Status SaveRun(const sim::Experiment& experiment, uint64_t seed, const std::string& stem) {
  FLEETLOC_ASSIGN_OR_RETURN(auto recording, formats::RecordingWriter::Create(stem + ".jsonl"));
  std::ofstream truth(stem + ".tum");
  v1::RecordedRequest line;
  *line.mutable_reset() = sim::ResetFor(experiment, experiment.filters.back().options, seed);
  FLEETLOC_RETURN_IF_ERROR(recording.Write(line));
  FLEETLOC_RETURN_IF_ERROR(
      sim::Play(experiment, seed, [&](const sim::Robot& robot, const Observation& observation) {
        truth << formats::FormatTumLine({observation.stamp_s, robot.pose()});
        *line.mutable_update() = sim::ToUpdateRequest(observation);
        return recording.Write(line);
      }));
  if (!truth.flush()) return absl::UnavailableError("cannot write " + stem + ".tum");
  return recording.Close();
}

absl::Status SaveRuns(const std::vector<sim::Experiment>& experiments, uint64_t seed,
                      const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) {
    return absl::InvalidArgumentError("cannot create " + folder.string() + ": " + error.message());
  }
  // The folder may hold a real office.yaml or warehouse.yaml, which the prefix spares.
  const sim::Scenario& scenario = *experiments.front().scenario;
  const std::string stem = folder / ("simulated-" + scenario.name);
  FLEETLOC_RETURN_IF_ERROR(formats::WriteMap(sim::ToMap(scenario.map), stem + ".yaml"));
  for (const sim::Experiment& experiment : experiments) {
    const std::string run = stem + "-" + experiment.name;
    FLEETLOC_RETURN_IF_ERROR(SaveRun(experiment, seed, run));
    PrintNote(absl::StrCat("saved for: fleetloc replay --map ", stem, ".yaml --log ", run,
                           ".jsonl --reference ", run, ".tum"));
  }
  return absl::OkStatus();
}

absl::StatusOr<sim::Sheet> RunExperiments(const SimulateFlags& flags,
                                          const std::vector<sim::Experiment>& experiments) {
  FLEETLOC_ASSIGN_OR_RETURN(const Service service, flags.server.Open());
  const std::string label = "simulated-" + flags.scenario;
  sim::Venue venue{.client = service.client.WithStop(Interrupted()),
                   .session_prefix = UniqueName(label)};
  FLEETLOC_ASSIGN_OR_RETURN(
      venue.map, ServeMap(venue.client, label, sim::ToMap(experiments.front().scenario->map)));
  if (flags.scenario == "warehouse" && !flags.runs) {
    return sim::ShowFleet(venue, experiments, flags.seed);
  }
  ProgressBar progress;
  return sim::CompareFilters(venue, experiments, flags.seed,
                             flags.runs.value_or(kDefaultSimulatedRuns),
                             [&](double done, const std::string& row) {
                               if (progress.due()) progress.Draw(done, row);
                             });
}

absl::Status Simulate(const SimulateFlags& flags) {
  FLEETLOC_ASSIGN_OR_RETURN(const auto experiments, ChosenExperiments(flags));
  if (!flags.save_folder.empty()) {
    FLEETLOC_RETURN_IF_ERROR(SaveRuns(experiments, flags.seed, flags.save_folder));
  }
  FLEETLOC_ASSIGN_OR_RETURN(const sim::Sheet sheet, RunExperiments(flags, experiments));
  std::cout << sheet.heading << "\n\n";
  PrintTable(sheet.rows);
  std::cout << "\n" << sheet.legend;
  return absl::OkStatus();
}

}  // namespace

void AddSimulateCommand(Command parent) {
  auto flags = std::make_shared<SimulateFlags>();
  Command command =
      parent.Subcommand("simulate", "Localizes simulated robots and scores them against the truth.",
                        "fleetloc simulate warehouse\n"
                        "fleetloc simulate office --runs 5 --save office-runs\n"
                        "fleetloc simulate ring --filter textbook --set scan.sigma_hit_m=0.3");
  command.Option("scenario", "SCENARIO", flags->scenario, "The floor and its experiments.")
      .Required()
      .OneOf({"door-corridor", "hallway", "beacons", "ring", "office", "warehouse"});
  command.Option("--experiment", "NAME", flags->experiment,
                 "Runs only this one, such as global or kidnap.");
  command.Option("--filter", "NAME", flags->filter,
                 "Runs only these settings, such as textbook or default.");
  command
      .Option("--runs", "N", flags->runs,
              absl::StrCat("Seeds for each row of the table. Default: ", kDefaultSimulatedRuns,
                           "; the warehouse shows one fleet instead."))
      .Between(1, 10000);
  command.Option("--seed", "N", flags->seed, "The first run's seed.");
  command.Option("--save", "FOLDER", flags->save_folder,
                 "Writes the map, and each experiment's first run and true path, for replay.");
  flags->options.AddTo(command);
  flags->server.AddEmbeddableTo(command);
  command.Runs([flags] { return Simulate(*flags); });
}

}  // namespace fleetloc::cli
