#pragma once

#include <span>
#include <string>
#include <vector>

#include "client/calibrate/fit.h"
#include "client/formats/ros/joint.h"

// A calibration for people and for programs.
namespace fleetloc::calibrate {

// A lidar as the log states it.
struct StatedLidar {
  // Of its scans, seen from above.
  Pose mount;
  formats::Joint joint;
};

// Such as <origin xyz="0.4 0 0.2" rpy="0 0 0.01"/>, with the lidar moved to `measured_mount`. Its
// height and tilt stay.
std::string UrdfOrigin(const StatedLidar& lidar, const Pose& measured_mount);

// What the drive left open, and how to drive to settle it.
std::vector<std::string> Advice(const Result& result, std::span<const StatedLidar> lidars);

std::string AsText(const Result& result, std::span<const StatedLidar> lidars);
// On one line.
std::string AsJson(const Result& result, std::span<const StatedLidar> lidars);

}  // namespace fleetloc::calibrate
