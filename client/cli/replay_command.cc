#include <csignal>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "client/cli/commands.h"
#include "client/cli/console.h"
#include "client/cli/option_flags.h"
#include "client/cli/replay_results.h"
#include "client/cli/served_map.h"
#include "client/cli/server_flags.h"
#include "client/formats/log/log_reader.h"
#include "client/replay/replayer.h"
#include "core/base/status_macros.h"
#include "proto/convert.h"
#include "proto/names.h"

namespace fleetloc::cli {
namespace {

struct ReplayFlags {
  std::vector<std::string> maps;
  std::filesystem::path log;
  std::optional<Pose> initial_pose;
  std::optional<uint64_t> seed;
  std::string session;
  ReplayResults::Flags results;
  OptionFlags options;
  formats::RosNames names;
  ServerFlags server;
};

absl::Status RefuseToOverwriteInput(const ReplayFlags& flags) {
  for (const std::filesystem::path& output : {flags.results.output, flags.results.report}) {
    for (const std::filesystem::path& input : {flags.log, flags.results.reference}) {
      std::error_code missing;
      if (std::filesystem::equivalent(output, input, missing)) {
        return absl::InvalidArgumentError(
            absl::StrCat(output.string(), " is an input; write the results to another file"));
      }
    }
  }
  return absl::OkStatus();
}

replay::Setup ReplaySetup(const ReplayFlags& flags, const formats::AmclParams& params,
                          const std::vector<ServedMap>& maps) {
  replay::Setup setup = {.session = flags.session.empty() ? UniqueName("replay") : flags.session,
                         .options = params.options,
                         .seed = flags.seed ? flags.seed : params.seed,
                         .initial_pose = params.initial_pose};
  for (const ServedMap& map : maps) setup.maps.push_back(map.name);
  if (flags.initial_pose)
    *setup.initial_pose.emplace().mutable_mean() = ToProto(*flags.initial_pose);
  return setup;
}

// A file stands for its own content alone. So does a name whose history the token may not read.
std::map<std::string, std::string> VersionsOfNamedMaps(const Service& service,
                                                       const std::vector<std::string>& flags) {
  std::map<std::string, std::string> map_by_version;
  for (const std::string& flag : flags) {
    if (NamesMapFile(service, flag)) continue;
    const v1::GetMapHistoryResponse history =
        service.client.GetMapHistory(flag).value_or(v1::GetMapHistoryResponse());
    for (const v1::MapVersion& version : history.versions())
      map_by_version.emplace(version.digest(), flag);
  }
  return map_by_version;
}

absl::Status PlayToEnd(replay::Replayer& replayer, const formats::LogReader& log,
                       ReplayResults& results) {
  ProgressBar progress;
  const std::stop_token interrupted = Interrupted();
  return replayer.Run([&](const replay::Row& row) {
    FLEETLOC_RETURN_IF_ERROR(results.Add(row));
    if (progress.due()) {
      progress.Draw(log.progress(),
                    absl::StrCat(results.rows(), " scans, ", StateName(row.estimate.state())));
    }
    return interrupted.stop_requested() ? absl::CancelledError("interrupted") : absl::OkStatus();
  });
}

absl::Status RunReplay(const ReplayFlags& flags) {
  FLEETLOC_RETURN_IF_ERROR(RefuseToOverwriteInput(flags));
  FLEETLOC_ASSIGN_OR_RETURN(const formats::AmclParams params, flags.options.Read());
  FLEETLOC_ASSIGN_OR_RETURN(ReplayResults results, ReplayResults::Prepare(flags.results));
  FLEETLOC_ASSIGN_OR_RETURN(
      const auto log,
      formats::OpenLog(flags.log, {.required = flags.names, .preferred = params.names}));
  PrintNotes(log->TakeNotes());

  FLEETLOC_ASSIGN_OR_RETURN(const Service service, flags.server.Open());
  FLEETLOC_ASSIGN_OR_RETURN(std::vector<ServedMap> maps, ServeMapFlags(service, flags.maps));
  for (ServedMap& map : maps) {
    if (flags.results.report.empty()) {
      map.content.reset();
    } else if (!map.content) {
      FLEETLOC_ASSIGN_OR_RETURN(map.content, service.client.GetMap(map.name));
    }
  }
  replay::Setup setup = ReplaySetup(flags, params, maps);
  setup.map_by_version = VersionsOfNamedMaps(service, flags.maps);
  results.SetMaps(std::move(maps));

  // Once under way, a replay waits for a server that restarts.
  FLEETLOC_ASSIGN_OR_RETURN(replay::Replayer replayer,
                            replay::Replayer::Start(service.client.WithPatience({}), setup, *log));
  // A closed pipe, as in `--output - | head`, must not leave the session on the server.
  if (!service.embedded) std::signal(SIGPIPE, SIG_IGN);
  const absl::Cleanup remove_session = [&] {
    if (flags.session.empty()) service.client.DeleteSession(setup.session).IgnoreError();
  };
  const absl::Status played = PlayToEnd(replayer, *log, results);
  PrintNotes(log->TakeNotes());
  if (replayer.missed_a_version()) {
    PrintNote(
        "the map got a new version during the recording, and the replay stayed on the one that was "
        "given. For the very poses that the robot got, give --server and the map's name");
  }
  if (!played.ok() && results.rows() > 0) {
    return {played.code(), absl::StrCat("after ", results.rows(), " scans: ", played.message())};
  }
  FLEETLOC_RETURN_IF_ERROR(played);
  return results.Finish(flags.log);
}

}  // namespace

void AddReplayCommand(Command parent) {
  auto flags = std::make_shared<ReplayFlags>();
  Command replay = parent.Subcommand(
      "replay", "Localizes a recorded robot on a map.",
      "fleetloc replay --map depot.yaml --log monday_bag/ --output monday.csv\n"
      "fleetloc replay --map ground.yaml --map first.yaml --log lift_bag/\n"
      "fleetloc replay --map depot.yaml --log run.clf.gz --initial-pose=1.5,-2,0.3 \\\n"
      "    --reference truth.tum --report run.html");
  replay
      .Option("--map", "FILE", flags->maps,
              "A map's YAML file or, with --server, a loaded map. Repeat it for each floor.")
      .Required();
  replay.Option("--log", "PATH", flags->log, "A ROS bag, a CARMEN log or a flight recording.")
      .Required();
  replay.Option("--initial-pose", "X,Y,YAW", flags->initial_pose,
                "Where the robot starts. Default: it is searched for on the whole map.");
  replay.Option("--seed", "N", flags->seed, "The same seed gives the same output. Default: 0.");
  flags->results.AddTo(replay);
  flags->options.AddTo(replay);
  AddRosNameFlags(replay, flags->names);
  flags->server.AddEmbeddableTo(replay);
  replay.Option("--session", "NAME", flags->session,
                "Resets and keeps this session. Default: a new one, deleted at the end.");
  replay.Runs([flags] { return RunReplay(*flags); });
}

}  // namespace fleetloc::cli
