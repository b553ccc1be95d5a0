#include "client/sim/robot.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <utility>

namespace fleetloc::sim {
namespace {

constexpr double kBumperM = 0.1;
constexpr double kArrivedM = 0.1;
// With a waypoint further off its heading than this, the robot turns on the spot.
constexpr double kDriveWithinRad = 0.3;
constexpr double kSteeringTimeS = 0.2;

}  // namespace

Robot::Robot(World world, RobotConfig config, const Pose& start, uint64_t seed)
    : world_(std::move(world)),
      config_(std::move(config)),
      walls_(WallsOf(world_)),
      motion_random_(Random(seed).Fork(0)),
      sensor_random_(Random(seed).Fork(1)),
      map_from_base_(start) {
  for (const LidarConfig& lidar : config_.lidars) {
    lidars_.emplace_back(lidar, sensor_random_.Fork(lidars_.size()));
  }
}

void Robot::Drive(Twist velocity, double duration_s) {
  way_.reset();
  Move(velocity, duration_s);
}

void Robot::FollowTour(double duration_s) {
  if (!way_) way_ = NearestTourEntry(world_.tour, walls_, map_from_base_);
  if (!way_) {
    Move({.turn_rad_s = config_.turn_rate_rad_s}, duration_s);
    return;
  }
  for (size_t i = 0;
       i < world_.tour.size() && Distance(map_from_base_.position(), way_->entry) < kArrivedM;
       ++i) {
    way_ = TourEntry{world_.tour[way_->next], (way_->next + 1) % world_.tour.size()};
  }
  const Point goal = Inverse(map_from_base_) * way_->entry;
  const double off_rad = std::atan2(goal.y_m, goal.x_m);
  Twist velocity{.turn_rad_s = std::clamp(off_rad / std::max(duration_s, kSteeringTimeS),
                                          -config_.turn_rate_rad_s, config_.turn_rate_rad_s)};
  if (std::abs(off_rad) < kDriveWithinRad) {
    velocity.forward_m_s = std::min(config_.speed_m_s, goal.x_m / duration_s);
  }
  Move(velocity, duration_s);
}

void Robot::Teleport(const Pose& pose) {
  way_.reset();
  map_from_base_ = pose;
}

void Robot::Move(Twist velocity, double duration_s) {
  if (duration_s <= 0) return;
  const double slip = config_.odometry.slip_share;
  velocity_ = velocity;
  velocity_.forward_m_s *= 1 + motion_random_.Uniform(-slip, slip);

  const Pose step = Integrate(velocity_, duration_s);
  const double step_m = Distance({}, step.position());
  const Pose way = map_from_base_ * Pose{.yaw_rad = std::atan2(step.y_m, step.x_m)};
  if (walls_.CastRay(way, step_m + kBumperM) < step_m + kBumperM) {
    velocity_ = velocity = {.turn_rad_s = velocity.turn_rad_s};
  }
  map_from_base_ = map_from_base_ * Integrate(velocity_, duration_s);
  driven_m_ += std::hypot(velocity_.forward_m_s, velocity_.left_m_s) * duration_s;
  time_s_ += duration_s;

  reported_velocity_ = Reported(velocity, duration_s);
  odom_from_base_ = odom_from_base_ * Integrate(reported_velocity_, duration_s);
  command_.duration_s += duration_s;
  for (const auto part : {&Twist::forward_m_s, &Twist::left_m_s, &Twist::turn_rad_s}) {
    command_.velocity.*part = std::lerp(command_.velocity.*part, reported_velocity_.*part,
                                        duration_s / command_.duration_s);
  }
}

Twist Robot::Reported(const Twist& velocity, double duration_s) {
  const OdometryConfig& odometry = config_.odometry;
  const auto noise = [&](double sigma, double rate) {
    return sigma * std::sqrt(std::abs(rate) / duration_s) * motion_random_.Normal();
  };
  const auto linear = [&](double speed_m_s) {
    return speed_m_s * odometry.distance_scale + noise(odometry.distance_sigma_m, speed_m_s);
  };
  const double speed_m_s = std::hypot(velocity.forward_m_s, velocity.left_m_s);
  return {linear(velocity.forward_m_s), linear(velocity.left_m_s),
          velocity.turn_rad_s * odometry.turn_scale +
              velocity.forward_m_s * odometry.drift_rad_per_m +
              noise(odometry.turn_sigma_rad, std::abs(velocity.turn_rad_s) + speed_m_s)};
}

Observation Robot::Observe() {
  Observation observation{.stamp_s = time_s_};
  const VelocityCommand command = std::exchange(command_, {});
  if (!config_.odometry.as_command) {
    observation.odom_from_base = odom_from_base_;
  } else if (command.duration_s > 0) {
    observation.command = command;
  }
  for (Lidar& lidar : lidars_) {
    observation.scans.push_back(lidar.Sweep(walls_, map_from_base_, velocity_, obstruction_));
    if (observation.scans.back().time_increment_s != 0) observation.velocity = reported_velocity_;
  }
  if (config_.landmark_sensor && !obstruction_.blind) {
    observation.sightings = SightLandmarks(*config_.landmark_sensor);
  }
  if (config_.zone_sensor) observation.zone_detections = DetectZones(*config_.zone_sensor);
  return observation;
}

std::vector<Sighting> Robot::SightLandmarks(const LandmarkSensorConfig& sensor) {
  // A landmark on a wall is not hidden by it.
  constexpr double kProudOfWallM = 0.01;
  const Pose base_from_map = Inverse(map_from_base_);
  std::vector<Sighting> sightings;
  for (const Landmark& landmark : world_.landmarks) {
    const double range_m = Distance(map_from_base_.position(), landmark.position);
    if (range_m > sensor.range_max_m) continue;
    const Point in_base = base_from_map * landmark.position;
    const double bearing_rad = std::atan2(in_base.y_m, in_base.x_m);
    if (std::abs(bearing_rad) > sensor.field_of_view_rad / 2 ||
        walls_.CastRay(map_from_base_ * Pose{.yaw_rad = bearing_rad}, range_m) <
            range_m - kProudOfWallM) {
      continue;
    }
    Sighting& sighting = sightings.emplace_back();
    sighting.range_m = std::abs(range_m + sensor.range_sigma_m * sensor_random_.Normal());
    if (sensor.reports_id) sighting.id = landmark.id;
    if (sensor.reports_bearing) {
      sighting.bearing_rad =
          WrapAngle(bearing_rad + sensor.bearing_sigma_rad * sensor_random_.Normal());
    }
  }
  return sightings;
}

std::vector<ZoneDetection> Robot::DetectZones(const ZoneSensorConfig& sensor) {
  std::map<std::string, bool> inside_by_kind;
  for (const Zone& zone : world_.zones) {
    inside_by_kind[zone.kind] |= Contains(zone.area, map_from_base_.position());
  }
  std::vector<ZoneDetection> detections;
  detections.reserve(inside_by_kind.size());
  for (const auto& [kind, inside] : inside_by_kind) {
    detections.push_back(
        {kind, sensor_random_.Uniform() < (inside ? sensor.hit_rate : sensor.false_alarm_rate)});
  }
  return detections;
}

}  // namespace fleetloc::sim
