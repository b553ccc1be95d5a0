#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/geometry/pose.h"

// What a robot reports in one update. The messages of the same names in observation.proto and
// localization.proto explain the fields.
namespace fleetloc {

struct Mount {
  Pose planar() const { return {x_m, y_m, yaw_rad}; }

  double x_m = 0;
  double y_m = 0;
  double roll_rad = 0;
  double pitch_rad = 0;
  double yaw_rad = 0;
};

struct Scan {
  Mount mount;
  double angle_min_rad = 0;
  double angle_increment_rad = 0;
  double time_increment_s = 0;
  float range_min_m = 0;
  float range_max_m = 0;
  // Borrowed for the length of the call that takes the observation.
  std::span<const float> ranges_m;
  std::span<const float> intensities;
  bool deskewed = false;
};

struct Sighting {
  std::optional<uint32_t> id;
  std::optional<double> range_m;
  std::optional<double> bearing_rad;
};

struct ZoneDetection {
  std::string kind;
  bool detected = false;
};

struct VelocityCommand {
  Twist velocity;
  double duration_s = 0;
};

// Every number but a scan's ranges must be finite and of a plausible size.
struct Observation {
  double stamp_s = 0;
  // At most one of these two.
  std::optional<Pose> odom_from_base;
  std::optional<VelocityCommand> command;
  uint32_t odometry_epoch = 0;
  std::optional<Twist> velocity;
  std::vector<Scan> scans;
  std::vector<Sighting> sightings;
  std::vector<ZoneDetection> zone_detections;
};

}  // namespace fleetloc
