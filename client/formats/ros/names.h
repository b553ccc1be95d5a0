#pragma once

#include <string>
#include <vector>

namespace fleetloc::formats {

// Where a ROS robot's data is. What is empty is not stated.
struct RosNames {
  std::vector<std::string> scan_topics;  // --scan-topic
  std::string odom_topic;                // --odom-topic, which is then used instead of tf
  std::string odom_frame;                // --odom-frame
  std::string base_frame;                // --base-frame
};

}  // namespace fleetloc::formats
