#pragma once

#include <cstdint>
#include <numbers>
#include <optional>
#include <vector>

#include "client/sim/lidar.h"
#include "client/sim/world.h"
#include "core/base/random.h"
#include "core/sensor/observation.h"

namespace fleetloc::sim {

// How the motion that a robot reports differs from the motion that it makes.
struct OdometryConfig {
  // Reports a velocity and its duration instead of a pose.
  bool as_command = false;
  // Reported over true.
  double distance_scale = 1.03;
  double turn_scale = 0.98;
  double drift_rad_per_m = 0.015;
  // Random errors, as standard deviations after one metre or radian. They grow with its root.
  double distance_sigma_m = 0.02;
  double turn_sigma_rad = 0.02;
  // The robot drives further or less far than it is told by up to this share, unnoticed.
  double slip_share = 0;
};

// Sees the landmarks in range and in view that no wall hides.
struct LandmarkSensorConfig {
  bool reports_id = true;
  bool reports_bearing = true;
  double range_max_m = 8;
  double field_of_view_rad = 2 * std::numbers::pi;
  double range_sigma_m = 0.1;
  double bearing_sigma_rad = 0.03;
};

// Gives one reading for each kind of zone in the world.
struct ZoneSensorConfig {
  double hit_rate = 0.9;
  double false_alarm_rate = 0.1;
};

struct RobotConfig {
  OdometryConfig odometry;
  std::vector<LidarConfig> lidars = {LidarConfig{}};
  std::optional<LandmarkSensorConfig> landmark_sensor;
  std::optional<ZoneSensorConfig> zone_sensor;
  // On the tour.
  double speed_m_s = 1;
  double turn_rate_rad_s = 1;
};

// A robot whose true pose is known. The same seed and calls give the same observations.
//
//   const World world = Office();
//   Robot robot(world, {}, PoseOnTour(world, 0), seed);
//   while (robot.driven_m() < 20) {
//     robot.FollowTour(/*duration_s=*/0.1);
//     localizer.Update(robot.Observe());
//   }
class Robot {
 public:
  Robot(World world, RobotConfig config, const Pose& start, uint64_t seed);

  // Holds `velocity`, which may be zero or sideways. Before a wall it only turns.
  void Drive(Twist velocity, double duration_s);

  // Drives on along the world's tour, lap after lap, after joining it where it is nearest. Turns on
  // the spot while no part of the tour is in sight.
  void FollowTour(double duration_s);

  // Carries the robot. Odometry notices nothing.
  void Teleport(const Pose& pose);

  void SetCrowd(double share_of_beams) { obstruction_.crowd_share = share_of_beams; }
  // Blinds the lidars and the landmark sensor.
  void SetBlind(bool blind) { obstruction_.blind = blind; }

  // Reads every sensor. The scans' ranges belong to the robot and last until the next call.
  Observation Observe();

  const World& world() const { return world_; }
  const Pose& pose() const { return map_from_base_; }
  const Pose& odometry() const { return odom_from_base_; }
  double time_s() const { return time_s_; }
  double driven_m() const { return driven_m_; }

 private:
  void Move(Twist velocity, double duration_s);
  Twist Reported(const Twist& velocity, double duration_s);
  std::vector<Sighting> SightLandmarks(const LandmarkSensorConfig& sensor);
  std::vector<ZoneDetection> DetectZones(const ZoneSensorConfig& sensor);

  World world_;
  RobotConfig config_;
  IndexedFloorPlan walls_;
  Random motion_random_;
  Random sensor_random_;
  std::vector<Lidar> lidars_;
  Obstruction obstruction_;

  Pose map_from_base_;
  Pose odom_from_base_;
  Twist velocity_;
  Twist reported_velocity_;
  // The mean since the last observation.
  VelocityCommand command_;
  double time_s_ = 0;
  double driven_m_ = 0;
  // Absent while off the tour.
  std::optional<TourEntry> way_;
};

}  // namespace fleetloc::sim
