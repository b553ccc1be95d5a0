#include "client/formats/ros/cloud_reduction.h"

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>
#include <vector>

#include "client/formats/ros/flat_scan.h"
#include "client/formats/ros/floor_finder.h"

namespace fleetloc::formats {
namespace {

// Clear of floor and ceiling, and under the lintel of a door.
constexpr float kClearanceM = 0.12F;
constexpr float kHeadroomM = 1.8F;
// The clearance grows with the range, since no floor is flat and a robot rocks during a sweep.
constexpr float kClearancePerMetre = 0.007F;
// From the base's origin to the far corner of a large robot.
constexpr double kBodyRadiusM = 1.5;
// A point nearly straight above or below the sensor has no bearing.
constexpr float kShortestRangeM = 0.05F;

// Which heights count, all from the sensor's.
struct Slice {
  bool Holds(const LevelPoint& point, float range_m) const {
    const float margin_m = margin_per_metre * range_m;
    const float height_m = point.z_m - storey.floor.HeightAt(point.x_m, point.y_m);
    return height_m > lowest_m + margin_m && height_m < highest_m - margin_m &&
           (!storey.ceiling ||
            point.z_m < storey.ceiling->HeightAt(point.x_m, point.y_m) - kClearanceM - margin_m);
  }

  Storey storey;
  float lowest_m = -INFINITY;
  float highest_m = INFINITY;
  float margin_per_metre = 0;
};

LevelPoint Levelled(const Eigen::Matrix3f& rotation, const CloudPoint& point) {
  const Eigen::Vector3f level = rotation * Eigen::Vector3f(point.x_m, point.y_m, point.z_m);
  return {level.x(), level.y(), level.z()};
}

// Spaced by the golden ratio, which falls in step with no sensor's rows or columns.
std::vector<LevelPoint> SampleOf(const PointCloud& cloud, const Eigen::Matrix3f& rotation) {
  constexpr size_t kSampleSize = 1500;
  const size_t size = cloud.points.size();
  std::vector<LevelPoint> sample(std::min(size, kSampleSize));
  for (size_t i = 0; i < sample.size(); ++i) {
    const double share = std::fmod(static_cast<double>(i) * std::numbers::phi, 1);
    const size_t index = size == sample.size() ? i : static_cast<size_t>(share * size);
    sample[i] = Levelled(rotation, cloud.points[index]);
  }
  return sample;
}

// A planar lidar's scan, sent as a cloud. It shows no floor, and no surface is upright in it.
bool IsPlanar(const PointCloud& cloud) {
  return std::ranges::all_of(cloud.points, [&](const CloudPoint& point) {
    return std::abs(point.z_m - cloud.points.front().z_m) < 1e-4F;
  });
}

Slice SliceOf(const Storey& storey, const std::optional<HeightBand>& band) {
  if (!band) return {storey, kClearanceM, kHeadroomM, kClearancePerMetre};
  return {{storey.floor}, static_cast<float>(band->min_m), static_cast<float>(band->max_m)};
}

// A planar pose, ready to move many points.
struct PlanarMove {
  float cos = 1, sin = 0, x_m = 0, y_m = 0;
};

// For even steps of the phase, from the sensor's place with the base's axes to the scan's frame.
std::vector<PlanarMove> MovesToStamp(std::span<const Pose> stamp_from_base, const Pose& mount) {
  // A robot turns a fraction of a beam in one.
  const size_t steps = stamp_from_base.empty() ? 0 : 256;
  std::vector<PlanarMove> moves;
  for (size_t step = 0; step <= steps; ++step) {
    Pose base;
    if (steps > 0) {
      const double place = static_cast<double>(step * (stamp_from_base.size() - 1)) / steps;
      const size_t before = std::min(static_cast<size_t>(place), stamp_from_base.size() - 2);
      const Pose& from = stamp_from_base[before];
      base = from * Integrate(VelocityOf(Between(from, stamp_from_base[before + 1]), 1),
                              place - static_cast<double>(before));
    }
    const Pose move = Between(mount, base * Pose{mount.x_m, mount.y_m});
    moves.push_back({static_cast<float>(std::cos(move.yaw_rad)),
                     static_cast<float>(std::sin(move.yaw_rad)), static_cast<float>(move.x_m),
                     static_cast<float>(move.y_m)});
  }
  return moves;
}

v1::Mount LevelMount(const Transform& base_from_sensor) {
  v1::Mount mount = ToMount(base_from_sensor);
  // A sensor whose x axis is upright has no heading that holds still.
  if (std::abs(mount.pitch_rad()) > 1.4) mount.clear_yaw_rad();
  mount.clear_roll_rad();
  mount.clear_pitch_rad();
  return mount;
}

}  // namespace

v1::Scan ReduceCloud(const PointCloud& cloud, const Transform& base_from_sensor,
                     std::span<const Pose> stamp_from_base, const std::optional<HeightBand>& band) {
  const v1::Mount mount = LevelMount(base_from_sensor);
  const Eigen::Matrix3f rotation = Eigen::Quaterniond(base_from_sensor.rotation.data())
                                       .normalized()
                                       .toRotationMatrix()
                                       .cast<float>();
  const bool planar = std::abs(rotation(2, 2)) > 0.999F && IsPlanar(cloud);
  const Slice slice =
      planar
          ? Slice()
          : SliceOf(FindStorey(SampleOf(cloud, rotation), static_cast<float>(-mount.z_m())), band);
  const std::vector<PlanarMove> moves =
      MovesToStamp(stamp_from_base, {mount.x_m(), mount.y_m(), mount.yaw_rad()});
  const auto last_move = static_cast<float>(moves.size() - 1);

  std::vector<FlatReturn> returns;
  returns.reserve(cloud.points.size());
  for (const CloudPoint& point : cloud.points) {
    const LevelPoint level = Levelled(rotation, point);
    if (!slice.Holds(level, std::sqrt(level.x_m * level.x_m + level.y_m * level.y_m))) continue;
    const PlanarMove& move = moves[static_cast<int>(point.phase * last_move + 0.5F)];
    const float x_m = move.cos * level.x_m - move.sin * level.y_m + move.x_m;
    const float y_m = move.sin * level.x_m + move.cos * level.y_m + move.y_m;
    const float range_m = std::sqrt(x_m * x_m + y_m * y_m);
    if (range_m < kShortestRangeM) continue;
    returns.push_back({FlatBearing(x_m, y_m), range_m, level.z_m, point.intensity});
  }

  const double body_radius_m = planar ? 0 : kBodyRadiusM + std::hypot(mount.x_m(), mount.y_m());
  v1::Scan scan = ScanOfReturns(returns, static_cast<float>(body_radius_m));
  *scan.mutable_mount() = mount;
  scan.set_deskewed(!stamp_from_base.empty());
  return scan;
}

}  // namespace fleetloc::formats
