#include "client/sim/lidar.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace fleetloc::sim {
namespace {

constexpr float kNoReturn = std::numeric_limits<float>::infinity();
constexpr float kRangeMinM = 0.05F;

constexpr double kPersonRadiusM = 0.22;
constexpr double kNearestPersonM = 0.6;
constexpr double kFarthestPersonM = 3;
// From one sweep to the next.
constexpr double kPersonStepM = 0.05;
// In a tight spot, walls hide everyone.
constexpr size_t kMaxPeople = 300;

// Turns `vector` by the angle of the unit vector `by`.
Point Turned(const Point& vector, const Point& by) {
  return {by.x_m * vector.x_m - by.y_m * vector.y_m, by.y_m * vector.x_m + by.x_m * vector.y_m};
}

Point UnitVector(double angle_rad) { return {std::cos(angle_rad), std::sin(angle_rad)}; }

}  // namespace

Lidar::Lidar(const LidarConfig& config, Random random)
    : config_(config),
      random_(random),
      scan_{.mount = config.mount,
            .angle_increment_rad = config.field_of_view_rad / config.beams,
            .time_increment_s = config.sweep_s / config.beams,
            .range_min_m = kRangeMinM,
            .range_max_m = static_cast<float>(config.range_max_m)},
      ranges_m_(config.beams) {
  const int beams_before_ahead = config.beams / 2;
  scan_.angle_min_rad = -beams_before_ahead * scan_.angle_increment_rad;
  const Mount& mount = config.mount;
  for (int i = 0; i < config.beams; ++i) {
    const Point in_sensor = UnitVector(scan_.angle_min_rad + i * scan_.angle_increment_rad);
    const double up = in_sensor.y_m * std::sin(mount.roll_rad);
    const Point tilted{in_sensor.x_m * std::cos(mount.pitch_rad) + up * std::sin(mount.pitch_rad),
                       in_sensor.y_m * std::cos(mount.roll_rad)};
    beams_.push_back(
        {UnitVector(mount.yaw_rad + std::atan2(tilted.y_m, tilted.x_m)), Distance({}, tilted)});
  }
}

Scan Lidar::Sweep(const IndexedFloorPlan& walls, const Pose& map_from_base, const Twist& velocity,
                  const Obstruction& obstruction) {
  if (obstruction.blind) {
    std::ranges::fill(ranges_m_, kNoReturn);
  } else {
    CastAtWalls(walls, map_from_base, velocity);
    BlockByPeople(obstruction.crowd_share);
    for (float& range_m : ranges_m_) range_m = Measure(range_m);
  }
  scan_.ranges_m = ranges_m_;
  return scan_;
}

void Lidar::CastAtWalls(const IndexedFloorPlan& walls, const Pose& map_from_base,
                        const Twist& velocity) {
  // Headings are unit vectors, which spares each beam a sine and a cosine.
  const Pose step = Integrate(velocity, scan_.time_increment_s);
  const Point step_turn = UnitVector(step.yaw_rad);
  Point base = map_from_base.position();
  Point heading = UnitVector(map_from_base.yaw_rad);
  const auto in_map = [&](const Point& in_base) {
    const Point offset = Turned(in_base, heading);
    return Point{base.x_m + offset.x_m, base.y_m + offset.y_m};
  };
  for (size_t i = 0; i < beams_.size(); ++i) {
    const double reach_m = config_.range_max_m * beams_[i].level;
    const double wall_m = walls.CastRay(in_map({config_.mount.x_m, config_.mount.y_m}),
                                        Turned(beams_[i].direction, heading), reach_m);
    ranges_m_[i] = wall_m < reach_m ? static_cast<float>(wall_m / beams_[i].level) : kNoReturn;
    base = in_map(step.position());
    heading = Turned(heading, step_turn);
  }
}

Point Lidar::NewPerson() {
  const double distance_m = random_.Uniform(kNearestPersonM, kFarthestPersonM);
  return Turned({distance_m, 0}, UnitVector(random_.Uniform(0, 2 * std::numbers::pi)));
}

void Lidar::BlockByPeople(double share) {
  auto to_block = std::lround(share * beams_.size());
  std::vector<bool> blocked(to_block > 0 ? beams_.size() : 0);
  for (size_t n = 0; to_block > 0 && n < kMaxPeople; ++n) {
    if (n == people_.size()) people_.push_back(NewPerson());
    Point& person = people_[n];
    person.x_m += kPersonStepM * random_.Normal();
    person.y_m += kPersonStepM * random_.Normal();
    const double distance_m = Distance({}, person);
    if (distance_m < kNearestPersonM || distance_m > kFarthestPersonM) person = NewPerson();

    for (size_t i = 0; i < beams_.size() && to_block > 0; ++i) {
      const Point& direction = beams_[i].direction;
      const Point in_beam = Turned(person, {direction.x_m, -direction.y_m});
      if (in_beam.x_m < 0 || std::abs(in_beam.y_m) > kPersonRadiusM) continue;
      const double depth_m = std::sqrt(kPersonRadiusM * kPersonRadiusM - in_beam.y_m * in_beam.y_m);
      const auto range_m = static_cast<float>((in_beam.x_m - depth_m) / beams_[i].level);
      if (range_m >= ranges_m_[i]) continue;
      ranges_m_[i] = range_m;
      if (!blocked[i]) --to_block;
      blocked[i] = true;
    }
  }
}

float Lidar::Measure(double range_m) {
  const double fault = random_.Uniform();
  if (fault < config_.missing_share) return kNoReturn;
  if (fault < config_.missing_share + config_.random_share) {
    range_m = random_.Uniform(0, config_.range_max_m);
  } else if (fault < config_.missing_share + config_.random_share + config_.short_share) {
    range_m = random_.Uniform(0, std::min(range_m, config_.range_max_m));
  } else {
    range_m += config_.range_sigma_m * random_.Normal();
  }
  return range_m < config_.range_max_m ? std::max(kRangeMinM, static_cast<float>(range_m))
                                       : kNoReturn;
}

}  // namespace fleetloc::sim
