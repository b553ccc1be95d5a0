#pragma once

#include <string>
#include <vector>

#include "absl/strings/str_format.h"
#include "client/formats/log/tum.h"
#include "client/sim/robot.h"
#include "client/sim/worlds.h"
#include "tests/bag_writer/ros_messages.h"

// Needs fleetloc::sim.
namespace fleetloc::test {

inline std::string PoseFlag(const Pose& pose) {
  return absl::StrFormat("--initial-pose=%.17g,%.17g,%.17g", pose.x_m, pose.y_m, pose.yaw_rad);
}

// What a ROS robot publishes on a tour of the simulator's office: odometry at 20 Hz and scans at
// 10 Hz, those of the first lidar on /scan and of a second on /scan1.
struct OfficeRun {
  static constexpr double kStartS = 1000;

  explicit OfficeRun(int seconds,
                     const std::vector<sim::LidarConfig>& lidars = {{.mount = {.x_m = 0.2}}}) {
    const auto suffix = [](size_t lidar) { return lidar == 0 ? "" : std::to_string(lidar); };
    for (size_t i = 0; i < lidars.size(); ++i) {
      const Mount& mount = lidars[i].mount;
      messages.push_back({"/tf_static", kStartS,
                          RosPose{0,
                                  "base_link",
                                  "laser" + suffix(i),
                                  {mount.x_m, mount.y_m, 0.2},
                                  {mount.roll_rad, mount.pitch_rad, mount.yaw_rad}}});
    }
    sim::Robot robot(world, {.lidars = lidars}, start, /*seed=*/1);
    for (int tick = 0; tick <= 20 * seconds; ++tick) {
      const double time_s = kStartS + 0.05 * tick;
      const Pose& odometry = robot.odometry();
      messages.push_back({"/tf", time_s,
                          RosPose{time_s,
                                  "odom",
                                  "base_link",
                                  {odometry.x_m, odometry.y_m},
                                  {0, 0, odometry.yaw_rad}}});
      if (tick % 2 == 1) {
        const Observation seen = robot.Observe();
        for (size_t i = 0; i < lidars.size(); ++i) {
          messages.push_back(
              {"/scan" + suffix(i), time_s, ToRos(seen.scans[i], time_s, "laser" + suffix(i))});
        }
        truth.push_back({time_s, robot.pose()});
      }
      robot.FollowTour(0.05);
    }
  }

  static RosScan ToRos(const Scan& scan, double stamp_s, const std::string& frame) {
    return {stamp_s,
            frame,
            static_cast<float>(scan.angle_min_rad),
            static_cast<float>(scan.angle_increment_rad),
            static_cast<float>(scan.time_increment_s),
            scan.range_min_m,
            scan.range_max_m,
            {scan.ranges_m.begin(), scan.ranges_m.end()}};
  }

  sim::World world = sim::Office();
  Pose start = PoseOnTour(world, 0);
  RosMessages messages;
  // At each scan.
  std::vector<formats::StampedPose> truth;
};

}  // namespace fleetloc::test
