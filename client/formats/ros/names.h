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

// Topics and frames that neither states are found in the data.
struct NameChoices {
  // From flags: it is an error if the data lacks one.
  RosNames required;
  // From an AMCL parameter file: each is used if the data has it.
  RosNames preferred;
};

}  // namespace fleetloc::formats
