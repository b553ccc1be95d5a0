#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "client/formats/ros/lidar_message.h"
#include "client/formats/ros/transform.h"

namespace fleetloc::formats {

// A topic of scans or clouds, as the start of a bag shows it.
struct LidarTopic {
  std::string name;
  LidarType type = LidarType::kLaserScan;
  std::string frame;
  // The most beams or points in a message.
  size_t size = 0;
  bool has_point_times = false;
  bool repeats = false;
};

struct MountedTopic {
  LidarTopic topic;
  // The same for all topics that share their odometry.
  std::string robot;
  // Whether its frame is the base's.
  bool in_base_frame = false;
  Transform base_from_lidar;
};

// Whether `name` has one of the lower-case `words` in it, in any case.
bool Mentions(const std::string& name, std::initializer_list<absl::string_view> words);

// One topic for each distinct lidar, by name. Merged scans and then depth cameras are used only
// where there is nothing better. Gives nothing if the topics seem to be of several robots.
std::optional<std::vector<std::string>> ChooseLidars(std::vector<MountedTopic> topics);

}  // namespace fleetloc::formats
