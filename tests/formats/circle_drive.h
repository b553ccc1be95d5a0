#pragma once

#include <cmath>
#include <string>

#include "core/geometry/pose.h"
#include "tests/bag_writer/bags.h"

namespace fleetloc::formats {

inline constexpr double kDriveStartS = 1.7e9;

// At 1 m/s and 0.5 rad/s.
inline Pose OnCircle(double time_s) {
  const double turned_rad = 0.5 * (time_s - kDriveStartS);
  return {2 * std::sin(turned_rad), 2 - 2 * std::cos(turned_rad), turned_rad};
}

// Odometry at 20 Hz, and between its samples scans at 5 Hz, which arrive first.
inline test::RosMessages CircleDrive(int seconds, const std::string& odometry_topic = "/tf") {
  test::RosMessages messages = {
      {"/tf_static", kDriveStartS, test::RosPose{0, "base_link", "laser", {0.2, 0, 0.3}}}};
  for (int tick = 0; tick <= 20 * seconds; ++tick) {
    const double time_s = kDriveStartS + tick * 0.05;
    const Pose pose = OnCircle(time_s);
    messages.push_back(
        {odometry_topic, time_s + 0.005,
         test::RosPose{time_s, "odom", "base_link", {pose.x_m, pose.y_m}, {0, 0, pose.yaw_rad}}});
    if (tick % 4 == 1) messages.push_back({"/scan", time_s + 0.025, test::RosScan{time_s + 0.02}});
  }
  return messages;
}

// Calls `edit` with the arrival, from the drive's start, and the content of each message on
// `topic`.
template <typename Content, typename Function>
test::RosMessages Edited(test::RosMessages messages, const std::string& topic, Function edit) {
  for (test::RosMessage& message : messages) {
    if (message.topic == topic)
      edit(message.arrival_s - kDriveStartS, std::get<Content>(message.content));
  }
  return messages;
}

}  // namespace fleetloc::formats
