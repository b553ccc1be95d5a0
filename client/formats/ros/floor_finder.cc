#include "client/formats/ros/floor_finder.h"

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

namespace fleetloc::formats {
namespace {

// About 6 degrees: a robot that brakes, a crooked mount or the foot of a ramp.
constexpr float kSteepestSlope = 0.1F;
// Sensors' noise and the unevenness of floors.
constexpr float kOnPlaneM = 0.03F;
// How far a robot's description may be off, and the least room above a sensor.
constexpr float kSlackM = 0.1F;

// Least squares, with a slight pull toward level that settles points which lie along a line.
class PlaneFit {
 public:
  void Add(const LevelPoint& point) {
    const Eigen::Vector3d row(1, point.x_m, point.y_m);
    normal_ += row * row.transpose();
    right_ += row * point.z_m;
  }

  LevelPlane Solve() const {
    const Eigen::Matrix3d pull = Eigen::Vector3d(0, 1, 1).asDiagonal() * (0.01 * normal_(0, 0));
    const Eigen::Vector3f plane = (normal_ + pull).ldlt().solve(right_).cast<float>();
    return {plane[0], plane[1], plane[2]};
  }

 private:
  Eigen::Matrix3d normal_ = Eigen::Matrix3d::Zero();
  Eigen::Vector3d right_ = Eigen::Vector3d::Zero();
};

float HeightOver(const LevelPlane& plane, const LevelPoint& point) {
  return point.z_m - plane.HeightAt(point.x_m, point.y_m);
}

// Points under a plane speak against it, but do not rule it out: a shiny floor mirrors some.
int SupportOf(const LevelPlane& plane, std::span<const LevelPoint> points) {
  int support = 0;
  for (const LevelPoint& point : points) {
    const float height_m = HeightOver(plane, point);
    support += (height_m < kOnPlaneM ? 1 : 0) - (height_m < -kOnPlaneM ? 2 : 0);
  }
  return support;
}

LevelPlane Refitted(const LevelPlane& plane, std::span<const LevelPoint> points) {
  PlaneFit fit;
  for (const LevelPoint& point : points) {
    if (std::abs(HeightOver(plane, point)) < kOnPlaneM) fit.Add(point);
  }
  return fit.Solve();
}

// RANSAC for the plane under the points, which passes the sensor at `highest_z_m` or lower.
std::optional<LevelPlane> FindLowestPlane(std::vector<LevelPoint> points, float highest_z_m) {
  constexpr size_t kTries = 100;
  constexpr int kLeastSupport = 10;
  std::erase_if(points, [&](const LevelPoint& point) {
    const float range_m = std::sqrt(point.x_m * point.x_m + point.y_m * point.y_m);
    return point.z_m > highest_z_m + kSteepestSlope * range_m;
  });
  if (points.empty()) return std::nullopt;

  std::optional<LevelPlane> best;
  int best_support = kLeastSupport;
  const auto consider = [&](const LevelPlane& plane) {
    if (!(plane.z_m <= highest_z_m && std::hypot(plane.slope_x, plane.slope_y) <= kSteepestSlope))
      return;
    const int support = SupportOf(plane, points);
    if (support < best_support) return;
    best = plane;
    best_support = support;
  };
  for (size_t i = 1; i <= kTries; ++i) {
    PlaneFit fit;
    // Large primes spread the picks, and a cloud always gives the same scan.
    for (const size_t prime : {7919, 104729, 1299709}) fit.Add(points[i * prime % points.size()]);
    consider(fit.Solve());
  }
  if (best) consider(Refitted(*best, points));
  return best;
}

}  // namespace

Storey FindStorey(std::span<const LevelPoint> points, float base_z_m) {
  Storey storey = {.floor = {base_z_m}};
  std::vector<LevelPoint> copy(points.begin(), points.end());
  if (const auto floor = FindLowestPlane(copy, base_z_m + kSlackM)) {
    storey.floor = *floor;
  } else if (!copy.empty()) {
    const auto low = copy.begin() + std::ssize(copy) / 20;
    std::ranges::nth_element(copy, low, {}, &LevelPoint::z_m);
    storey.floor.z_m = std::min(base_z_m, low->z_m);
  }
  // A ceiling is a floor upside down.
  for (LevelPoint& point : copy) point.z_m = -point.z_m;
  if (const auto ceiling = FindLowestPlane(std::move(copy), -kSlackM)) {
    storey.ceiling = {-ceiling->z_m, -ceiling->slope_x, -ceiling->slope_y};
  }
  return storey;
}

}  // namespace fleetloc::formats
