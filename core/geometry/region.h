#pragma once

#include <numbers>

#include "core/geometry/pose.h"

namespace fleetloc {

// A box in the map frame, edges included, and a range of headings.
struct Region {
  Point min;
  Point max;
  double yaw_rad = 0;
  // To either side of `yaw_rad`.
  double yaw_tolerance_rad = std::numbers::pi;

  bool Contains(const Point& point) const {
    return point.x_m >= min.x_m && point.x_m <= max.x_m && point.y_m >= min.y_m &&
           point.y_m <= max.y_m;
  }
  bool Contains(const Pose& pose) const {
    return Contains(pose.position()) &&
           std::abs(WrapAngle(pose.yaw_rad - yaw_rad)) <= yaw_tolerance_rad;
  }
};

}  // namespace fleetloc
