#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "formats/yaml.h"

namespace fleetloc::formats {

// The sections of a ROS 1 or ROS 2 parameter file that reach the amcl node.
struct AmclSections {
  // Mappings of parameters, in the order in which rclcpp applies them: a later value wins.
  std::vector<Yaml> applied;
  // About sections that look meant for the node, but whose wildcards do not match its name.
  std::vector<std::string> notes;
};

// A node learns its name when it is launched, so here the file has to tell. The node is the one
// called amcl or, if it was renamed, the one with a parameter for which `is_typical` holds.
absl::StatusOr<AmclSections> ReadAmclSections(
    const std::filesystem::path& path, const std::function<bool(const std::string&)>& is_typical);

}  // namespace fleetloc::formats
