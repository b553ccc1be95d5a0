#include <filesystem>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "client/cli/commands.h"
#include "client/cli/console.h"
#include "client/cli/option_flags.h"
#include "client/cli/server_flags.h"
#include "client/cli/session_view.h"
#include "client/formats/log/recording.h"
#include "client/sdk/session.h"
#include "core/base/status_macros.h"
#include "proto/convert.h"

namespace fleetloc::cli {
namespace {

struct SessionFlags {
  std::string name;
  bool json = false;
  double rate_hz = 2;
  uint64_t count = 0;
  std::vector<std::string> maps;
  std::optional<Pose> initial_pose;
  std::optional<Region> region;
  std::optional<Pose> drill;
  std::optional<uint64_t> seed;
  std::filesystem::path output;
  OptionFlags options;
  ServerFlags server;
};

absl::Status ListAllSessions(const SessionFlags& flags, const client::Client& client) {
  FLEETLOC_ASSIGN_OR_RETURN(const v1::ListSessionsResponse list, client.ListSessions());
  flags.json ? PrintJson(list) : PrintSessions(list.sessions());
  return absl::OkStatus();
}

absl::Status InspectSession(const SessionFlags& flags, const client::Client& client) {
  FLEETLOC_ASSIGN_OR_RETURN(const v1::GetSessionResponse session, client.GetSession(flags.name));
  if (flags.json) {
    PrintJson(session);
    return absl::OkStatus();
  }
  v1::GetBeliefRequest request;
  request.set_session(flags.name);
  FLEETLOC_ASSIGN_OR_RETURN(const v1::Belief belief, client.GetBelief(request));
  PrintSession(session, belief);
  return absl::OkStatus();
}

absl::Status WatchSessions(const SessionFlags& flags, const client::Client& client) {
  // A missing server is reported at once, but one that restarts later is waited for.
  FLEETLOC_RETURN_IF_ERROR(client.GetCaller().status());
  const client::Client watcher = client.WithPatience({}).WithStop(Interrupted());
  uint64_t printed = 0;
  const auto go_on = [&] { return std::cout.flush() && ++printed != flags.count; };
  absl::Status status;
  if (flags.name.empty()) {
    v1::WatchFleetRequest request;
    request.set_rate_hz(flags.rate_hz);
    status = watcher.WatchFleet(request, [&](const v1::WatchFleetResponse& fleet) {
      if (!flags.json && printed > 0) std::cout << '\n';
      flags.json ? PrintJson(fleet) : PrintSessions(fleet.sessions());
      return go_on();
    });
  } else {
    v1::GetBeliefRequest request;
    request.set_session(flags.name);
    request.set_max_rate_hz(flags.rate_hz);
    status = watcher.WatchBelief(request, [&](const v1::Belief& belief) {
      flags.json ? PrintJson(belief) : PrintBeliefLine(belief);
      return go_on();
    });
  }
  return absl::IsCancelled(status) ? absl::OkStatus() : status;
}

std::vector<std::string> MapsOf(const v1::GetSessionResponse& session) {
  if (session.maps().size() < 2) return {session.summary().map()};
  return {session.maps().begin(), session.maps().end()};
}

absl::Status ResetSession(const SessionFlags& flags, const client::Client& client) {
  FLEETLOC_ASSIGN_OR_RETURN(const formats::AmclParams params, flags.options.Read());
  v1::ResetRequest request;
  // Whoever corrects a robot's pose does not mean to wipe its tuning.
  const absl::StatusOr<v1::GetSessionResponse> present = client.GetSession(flags.name);
  if (present.ok()) {
    client::SetMaps(MapsOf(*present), request);
    request.set_seed(present->seed());
    *request.mutable_options() = present->options();
    *request.mutable_calibration() = present->calibration();
  } else if (!absl::IsNotFound(present.status())) {
    return present.status();
  } else if (flags.maps.empty()) {
    return absl::NotFoundError("there is no session '" + flags.name + "'; --map creates it");
  }
  request.set_session(flags.name);
  request.mutable_options()->MergeFrom(params.options);
  if (!flags.maps.empty()) client::SetMaps(flags.maps, request);
  if (const auto seed = flags.seed ? flags.seed : params.seed) request.set_seed(*seed);
  if (flags.initial_pose) {
    *request.mutable_gaussian()->mutable_mean() = ToProto(*flags.initial_pose);
  } else if (flags.region) {
    *request.mutable_region() = ToProto(*flags.region);
  } else if (params.initial_pose) {
    *request.mutable_gaussian() = *params.initial_pose;
  }
  FLEETLOC_ASSIGN_OR_RETURN(const v1::ResetResponse response, client.Reset(request));
  std::vector<std::string> names = {response.map().name()};
  for (const v1::MapInfo& map : response.other_maps()) names.push_back(map.name());
  std::cout << flags.name << " is on map " << absl::StrJoin(names, " or ") << " with epoch "
            << response.epoch() << '\n';
  return absl::OkStatus();
}

absl::Status KidnapSession(const SessionFlags& flags, const client::Client& client) {
  v1::KidnapRequest request;
  request.set_session(flags.name);
  if (flags.drill) *request.mutable_drill()->mutable_offset() = ToProto(*flags.drill);
  if (flags.region) *request.mutable_carried()->mutable_region() = ToProto(*flags.region);
  return client.Kidnap(request).status();
}

absl::Status TuneSession(const SessionFlags& flags, const client::Client& client) {
  FLEETLOC_ASSIGN_OR_RETURN(const formats::AmclParams params, flags.options.Read());
  v1::SetOptionsRequest request;
  request.set_session(flags.name);
  *request.mutable_options() = params.options;
  return client.SetOptions(request).status();
}

absl::Status RecordSession(const SessionFlags& flags, const client::Client& client) {
  FLEETLOC_RETURN_IF_ERROR(CheckOutputPath("--output", flags.output, {".jsonl"}));
  FLEETLOC_ASSIGN_OR_RETURN(const auto requests, client.GetRecording(flags.name));
  FLEETLOC_ASSIGN_OR_RETURN(auto writer, formats::RecordingWriter::Create(flags.output));
  size_t updates = 0;
  for (const v1::RecordedRequest& request : requests) {
    FLEETLOC_RETURN_IF_ERROR(writer.Write(request));
    updates += request.has_update();
  }
  FLEETLOC_RETURN_IF_ERROR(writer.Close());
  std::cout << "Saved " << updates << " updates to " << flags.output.string() << '\n';
  return absl::OkStatus();
}

absl::Status DeleteOneSession(const SessionFlags& flags, const client::Client& client) {
  return client.DeleteSession(flags.name);
}

}  // namespace

void AddSessionCommand(Command parent) {
  auto flags = std::make_shared<SessionFlags>();
  Command session = parent.Subcommand("session", "Watches and manages the robots on a server.",
                                      "fleetloc session watch forklift-7");
  const auto for_one = [&](const std::string& name, const char* summary, const char* example) {
    Command command =
        session.Subcommand(name, summary, "fleetloc session " + name + " forklift-7" + example);
    command.Option("name", "NAME", flags->name, "The session.").Required();
    return command;
  };

  Command list = session.Subcommand("list", "Lists all sessions.", "fleetloc session list");
  list.Switch("--json", flags->json, "Prints JSON.");
  RunsOnServer(list, flags, ListAllSessions);

  Command inspect = for_one("inspect", "Shows a session's estimate, clusters and options.", "");
  inspect.Switch("--json", flags->json, "Prints JSON, without the clusters.");
  RunsOnServer(inspect, flags, InspectSession);

  Command watch = session.Subcommand("watch", "Prints a session, or all, until interrupted.",
                                     "fleetloc session watch forklift-7 --rate 5");
  watch.Option("name", "NAME", flags->name, "The session. Default: all.");
  watch.Option("--rate", "HZ", flags->rate_hz, "Prints at most this often.");
  watch.Option("--count", "N", flags->count, "Stops after printing this many times.");
  watch.Switch("--json", flags->json, "Prints JSON Lines.");
  RunsOnServer(watch, flags, WatchSessions);

  Command reset = for_one("reset", "Creates or restarts a session; what is not given stays.",
                          " --map depot --initial-pose=1.5,-2,0.3");
  reset.Option("--map", "NAME", flags->maps, "A loaded map. Repeat it for each floor.");
  reset
      .Option("--initial-pose", "X,Y,YAW", flags->initial_pose,
              "Where the robot is. Default: it is searched for.")
      .Excludes(reset.Option("--region", "X0,Y0,X1,Y1", flags->region, "Searches only this box."));
  reset.Option("--seed", "N", flags->seed, "The seed of the session's random numbers.");
  flags->options.AddTo(reset);
  RunsOnServer(reset, flags, ResetSession);

  Command kidnap = for_one("kidnap", "Tells a session that its robot was carried, or drills it.",
                           " --drill=5,0,1.57");
  kidnap
      .Option("--drill", "DX,DY,DYAW", flags->drill,
              "Displaces the belief without telling the filter, which must notice.")
      .Excludes(kidnap.Option("--region", "X0,Y0,X1,Y1", flags->region, "Searches only this box."));
  RunsOnServer(kidnap, flags, KidnapSession);

  Command tune = for_one("tune", "Changes a session's options and keeps its belief.",
                         " --set scan.max_beams=90");
  flags->options.AddTo(tune);
  RunsOnServer(tune, flags, TuneSession);

  Command record = for_one("record", "Saves a session's recent history, for `fleetloc replay`.",
                           " --output incident.jsonl");
  record.Option("--output", "FILE", flags->output, "The recording, FILE.jsonl.").Required();
  RunsOnServer(record, flags, RecordSession);

  RunsOnServer(for_one("delete", "Deletes a session.", ""), flags, DeleteOneSession);
}

}  // namespace fleetloc::cli
