#pragma once

#include <string>

#include "client/formats/ros/transform.h"

namespace fleetloc::formats {

// Where a lidar hangs in the robot's description, as tf states it.
struct Joint {
  // Of the lidar's messages.
  std::string frame;
  // The frame above it, which a URDF gives the lidar's origin in.
  std::string parent;
  Transform base_from_parent;
  Transform base_from_lidar;
};

}  // namespace fleetloc::formats
