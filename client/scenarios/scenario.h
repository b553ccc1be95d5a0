#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/sim/robot.h"
#include "client/sim/world.h"
#include "fleetloc/v1/options.pb.h"

namespace fleetloc::sim {

// A floor, its map and a robot to drive on it, from PoseOnTour(world, 0).
struct Scenario {
  std::string name;
  // One sentence.
  std::string summary;
  World world;
  MapLayers map;
  RobotConfig robot;
  // Between updates.
  double step_s = 0.1;
  // What is known of an unknown start. Absent: nothing.
  std::optional<Region> start_region;
  // The plain particle filter, tuned as the textbooks tune it for this problem.
  v1::Options textbook_options;
};

// door-corridor, hallway, beacons, ring, office and warehouse.
const std::vector<Scenario>& Scenarios();

// Null for a name that is none of those.
const Scenario* FindScenario(const std::string& name);

}  // namespace fleetloc::sim
