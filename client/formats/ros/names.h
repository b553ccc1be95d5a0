#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/formats/ros/transform.h"

namespace fleetloc::formats {

// Above the floor.
struct HeightBand {
  double min_m = 0;
  double max_m = 0;
};

// base_from_lidar, by the frame of the lidar's messages.
using GivenMounts = std::map<std::string, Transform>;

// Where a ROS robot's data is. What is empty is not stated.
struct RosNames {
  std::vector<std::string> scan_topics;   // --scan-topic
  std::string odom_topic;                 // --odom-topic, which is then used instead of tf
  std::string odom_frame;                 // --odom-frame
  std::string base_frame;                 // --base-frame
  GivenMounts mounts;                     // --mount, which is then used instead of tf
  std::optional<HeightBand> height_band;  // --height-band: the part of a cloud that is used
};

// Topics and frames that neither states are found in the data.
struct NameChoices {
  // From flags: it is an error if the data lacks one.
  RosNames required;
  // From an AMCL parameter file: each is used if the data has it.
  RosNames preferred;
};

}  // namespace fleetloc::formats
