#include <unistd.h>

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_replace.h"
#include "client/bridge/bridge.h"
#include "client/cli/commands.h"
#include "client/cli/console.h"
#include "client/cli/option_flags.h"
#include "client/cli/served_map.h"
#include "client/cli/server_flags.h"
#include "core/base/status_macros.h"
#include "proto/convert.h"

namespace fleetloc::cli {
namespace {

struct BridgeFlags {
  bridge::Config config;
  std::vector<std::string> maps;
  std::optional<Pose> initial_pose;
  bool use_sim_time = false;
  OptionFlags options;
  formats::RosNames names;
  ServerFlags server;
};

// The namespace, or else the host's name.
std::string DefaultRobotName(const bridge::Config& config) {
  const std::string prefix = config.Resolve("");
  if (prefix != "/") return absl::StrReplaceAll(prefix.substr(1, prefix.size() - 2), {{"/", "-"}});
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return host.data();
}

absl::StatusOr<formats::AmclParams> BridgeParams(const BridgeFlags& flags) {
  FLEETLOC_ASSIGN_OR_RETURN(formats::AmclParams params, flags.options.Read());
  formats::RosNames& names = params.names;
  if (!flags.names.scan_topics.empty()) names.scan_topics = flags.names.scan_topics;
  if (names.scan_topics.empty()) names.scan_topics = {"scan"};
  if (!flags.names.odom_frame.empty()) names.odom_frame = flags.names.odom_frame;
  if (!flags.names.base_frame.empty()) names.base_frame = flags.names.base_frame;
  names.odom_topic = flags.names.odom_topic;
  names.mounts = flags.names.mounts;
  names.height_band = flags.names.height_band;
  if (flags.initial_pose)
    *params.initial_pose.emplace().mutable_mean() = ToProto(*flags.initial_pose);
  params.use_sim_time |= flags.use_sim_time;
  return params;
}

absl::Status RunBridge(const BridgeFlags& flags) {
  bridge::Config config = flags.config;
  FLEETLOC_ASSIGN_OR_RETURN(config.params, BridgeParams(flags));
  if (config.session.empty()) config.session = DefaultRobotName(config);
  config.log = PrintNote;

  FLEETLOC_ASSIGN_OR_RETURN(const Service service, flags.server.Open());
  FLEETLOC_ASSIGN_OR_RETURN(const std::vector<std::string> labels, MapLabels(service, flags.maps));
  for (size_t i = 0; i < labels.size(); ++i) {
    config.maps.push_back({labels[i]});
    if (!NamesMapFile(service, flags.maps[i])) continue;
    FLEETLOC_ASSIGN_OR_RETURN(v1::Map map, ReadMapAloud(flags.maps[i]));
    config.maps.back().content = std::make_shared<const v1::Map>(std::move(map));
  }
  const client::Client client = service.client.WithStop(Interrupted());
  config.serve_map = [client](const v1::Map& map) { return ServeMap(client, "map", map); };
  return bridge::Run(config, client, Interrupted());
}

}  // namespace

void AddBridgeCommand(Command parent) {
  auto flags = std::make_shared<BridgeFlags>();
  bridge::Config& config = flags->config;
  Command command = parent.Subcommand(
      "bridge", "Stands in for the amcl node of a ROS 2 robot.",
      "fleetloc bridge --amcl-params nav2_params.yaml --watch-only\n"
      "fleetloc bridge --amcl-params nav2_params.yaml --namespace robot7 --server fleet:50051");
  command.Option("--map", "FILE", flags->maps,
                 "A map's YAML file or, with --server, a loaded map. Repeat it for each floor. "
                 "Default: the map topic.");
  command.Option("--initial-pose", "X,Y,YAW", flags->initial_pose,
                 "Where the robot starts. Default: where the server last tracked it, or a search.");
  command.Switch("--watch-only", config.watch_only,
                 "Runs beside AMCL: publishes no transform, and reports where the two disagree.");
  command.Option("--namespace", "NAME", config.ros_namespace, "The robot's ROS namespace.");
  command.Switch("--global-tf", config.global_tf, "Uses /tf and /tf_static even in a namespace.");
  command.Switch("--use-sim-time", flags->use_sim_time,
                 "Stamps diagnostics with the robot's time.");
  AddRosNameFlags(command, flags->names);
  command
      .Option("--max-coast-time", "SECONDS", config.limits.time_s,
              "The transform stops after this long without a correction.")
      .Between(0.1, 1e6);
  command
      .Option("--max-coast-distance", "METRES", config.limits.distance_m,
              "Or after driving this far.")
      .Between(0.1, 1e6);
  flags->options.AddTo(command);
  flags->server.AddEmbeddableTo(command);
  command.Option("--session", "NAME", config.session,
                 "The robot's name on the server. Default: the namespace, or the host's name.");
  command.Runs([flags] { return RunBridge(*flags); });
}

}  // namespace fleetloc::cli
