#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/geometry/pose.h"
#include "fleetloc/v1/belief.pb.h"
#include "fleetloc/v1/map.pb.h"

namespace fleetloc::report {

// What is kept of one update: a fraction of the size of its Estimate message.
struct Sample {
  Sample(const v1::Estimate& estimate, const std::optional<Pose>& odometry,
         const std::optional<Pose>& reference, uint32_t floor_index = 0);

  double stamp_s;
  v1::State state;
  float map_fit;
  // The index of the estimate's among the replay's floors.
  uint32_t floor;
  std::optional<Pose> map_from_base;
  // As logged. The page lays the odometry's path over the first tracked pose on each floor.
  std::optional<Pose> odom_from_base;
  std::optional<Pose> map_from_reference;
};

// A headline figure as it is shown, such as {"Median error", "2.1 cm"}.
struct Figure {
  std::string label;
  std::string value;
};

struct Floor {
  std::string name;
  v1::Map map;
};

struct Replay {
  // Such as the log's file name.
  std::string title;
  std::vector<Figure> figures;
  // At least one.
  std::vector<Floor> floors;
  // In log order.
  std::vector<Sample> samples;
};

// One HTML page that needs no other file and no network. All text is shown as text.
absl::StatusOr<std::string> RenderReport(const Replay& replay);

}  // namespace fleetloc::report
