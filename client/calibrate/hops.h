#pragma once

#include <vector>

#include "client/calibrate/drive.h"

namespace fleetloc::calibrate {

// Two fixes, between which the wheels' motion is held against the tracks'. It points into a Drive.
struct Hop {
  bool crosses_lidars() const { return from->lidar != to->lidar; }

  const Stint* stint = nullptr;
  const Fix* from = nullptr;
  const Fix* to = nullptr;
  // Hops overlap, and this makes each stretch of the drive count once.
  double share = 1;
};

// In the drive's order, from each fix: `extent` metres plus radians on to a later one of its own
// lidar, which shows the wheels and the mount on the robot, and to the next of each other lidar,
// which shows how the lidars sit against each other.
std::vector<Hop> HopsOf(const Drive& drive, double extent);

}  // namespace fleetloc::calibrate
