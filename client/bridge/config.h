#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/config/amcl_params.h"
#include "fleetloc/v1/map.pb.h"

namespace fleetloc::bridge {

// How far the last correction is trusted without a newer one.
struct CoastingLimits {
  double time_s = 15;
  double distance_m = 15;
};

// The map of one floor.
struct MapSource {
  // What the diagnostics call it among several. Without content, also its name on the server.
  std::string label;
  std::shared_ptr<const v1::Map> content;

  bool operator==(const MapSource&) const = default;
};

struct Config {
  std::string session;
  // Options, initial pose, topics and frames. A frame that is not named is found in tf.
  formats::AmclParams params;

  // Goes before each topic that does not begin with a slash.
  std::string ros_namespace;
  // Uses /tf even in a namespace. Nav2's launch files put it in the namespace.
  bool global_tf = false;
  // Publishes nothing under AMCL's names, and compares with AMCL's transform instead.
  bool watch_only = false;
  CoastingLimits limits;

  // Without any, the map comes from its topic.
  std::vector<MapSource> maps;
  // Makes sure that the server has a map, and returns its name there. Called on another thread.
  std::function<absl::StatusOr<std::string>(const v1::Map&)> serve_map;

  // Tells the user of each change of state and each problem.
  std::function<void(const std::string&)> log;

  // The full name, as in "/robot1/scan".
  std::string Resolve(const std::string& topic) const;
};

}  // namespace fleetloc::bridge
