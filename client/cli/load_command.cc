#include <memory>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/cli/commands.h"
#include "client/cli/console.h"
#include "client/cli/option_flags.h"
#include "client/cli/served_map.h"
#include "client/cli/server_flags.h"
#include "client/load/load.h"
#include "client/replay/scorer.h"
#include "client/scenarios/messages.h"
#include "client/sim/worlds.h"
#include "core/base/status_macros.h"

namespace fleetloc::cli {
namespace {

struct LoadFlags {
  load::Config config;
  bool json = false;
  OptionFlags options;
  ServerFlags server;
};

std::vector<Figure> LoadFigures(const load::Config& config, const load::Result& result) {
  const double updates = result.latencies_s.size();
  const auto ms = [](const std::vector<double>& seconds, double fraction) {
    return 1000 * replay::Quantile(seconds, fraction);
  };
  const auto cm = [&](double fraction) {
    return 100 * replay::Quantile(result.errors_m, fraction);
  };
  std::vector<Figure> figures = {
      {"updates", "Updates", updates},
      {"updates_per_s", "Rate", updates / result.duration_s, "per second"},
      {"skipped", "Scans skipped", static_cast<double>(result.skipped)},
      {"errors", "Failed calls", static_cast<double>(result.failures)},
      {"latency_p50_ms", "Median latency", ms(result.latencies_s, 0.5), "ms", 2},
      {"latency_p90_ms", "90th percentile", ms(result.latencies_s, 0.9), "ms", 2},
      {"latency_p99_ms", "99th percentile", ms(result.latencies_s, 0.99), "ms", 2},
      {"latency_max_ms", "Longest latency", ms(result.latencies_s, 1), "ms", 2},
      {"tracking_percent", "Tracking", 100 * (1 - result.not_tracking / updates), "%", 1},
      {"median_error_cm", "Median pose error", cm(0.5), "cm", 1},
      {"p99_error_cm", "99th percentile", cm(0.99), "cm", 1}};
  if (config.searchers > 0) {
    const std::vector<double>& searches = result.search_latencies_s;
    figures.push_back({"searches", "Searches", static_cast<double>(searches.size())});
    figures.push_back({"search_p50_ms", "Median search", ms(searches, 0.5), "ms", 1});
  }
  if (config.watchers > 0) {
    figures.push_back({"beliefs", "Beliefs watched", static_cast<double>(result.beliefs_watched)});
  }
  return figures;
}

absl::Status RunLoad(const LoadFlags& flags, const client::Client& client) {
  FLEETLOC_ASSIGN_OR_RETURN(const formats::AmclParams params, flags.options.Read());
  FLEETLOC_ASSIGN_OR_RETURN(const client::Connection connection, flags.server.ReadConnection());
  const sim::World world = sim::Warehouse();
  load::Config config = flags.config;
  config.options = params.options;
  config.session_prefix = UniqueName("load");
  FLEETLOC_ASSIGN_OR_RETURN(config.map,
                            ServeMap(client, "load", sim::ToMap(sim::GridMapOf(world))));

  ProgressBar progress;
  const auto draw = [&](double share) {
    progress.Draw(share, absl::StrCat(config.robots, " robots"));
  };
  FLEETLOC_ASSIGN_OR_RETURN(const load::Result result,
                            load::Run(connection, world, config, Interrupted(), draw));
  progress.Erase();
  PrintFigures(LoadFigures(config, result), flags.json);
  if (result.failures == 0) return absl::OkStatus();
  return {
      result.first_failure.code(),
      absl::StrCat(result.failures, " calls failed, such as: ", result.first_failure.message())};
}

}  // namespace

void AddLoadCommand(Command parent) {
  auto flags = std::make_shared<LoadFlags>();
  load::Config& config = flags->config;
  Command load = parent.Subcommand(
      "load", "Drives simulated robots at a server and reports latency and pose error.",
      "fleetloc load --robots 500 --searchers 10 --watchers 20 --duration 30");
  load.Option("--robots", "N", config.robots, "Tracking robots, each with its own connection.")
      .Between(1, 10000);
  load.Option("--searchers", "N", config.searchers, "Further robots that search once a second.")
      .Between(0, 1000);
  load.Option("--watchers", "N", config.watchers, "Streams of a robot's particles and scan.")
      .Between(0, 1000);
  load.Option("--rate", "HZ", config.rate_hz, "Scans a second of each robot.").Between(1, 1000);
  load.Option("--duration", "SECONDS", config.duration_s, "How long to drive.").Between(0.1, 3600);
  load.Option("--beams", "N", config.beams, "Beams in a scan.").Between(8, 8192);
  load.Option("--seed", "N", config.seed, "The seed of the simulation and the sessions.");
  load.Switch("--json", flags->json, "Prints JSON.");
  flags->options.AddTo(load);
  RunsOnServer(load, flags, RunLoad);
}

}  // namespace fleetloc::cli
