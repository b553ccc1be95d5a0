#include "client/formats/ros/cloud_reduction.h"

#include <Eigen/Geometry>
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <span>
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
constexpr float kLeastHeightOverDeckM = 0.03F;
// A point nearly straight above or below the sensor has no bearing.
constexpr float kShortestRangeM = 0.05F;

// Which heights count, all from the sensor's.
struct Slice {
  // Without branches.
  bool Holds(const LevelPoint& point, float range_m) const {
    const float margin_m = margin_per_metre * range_m;
    const float height_m = point.z_m - storey.floor.HeightAt(point.x_m, point.y_m);
    const float headroom_m = storey.ceiling.HeightAt(point.x_m, point.y_m) - point.z_m;
    return std::min(std::min(height_m - lowest_m, highest_m - height_m), headroom_m - kClearanceM) >
           margin_m;
  }

  Storey storey;
  float lowest_m = -INFINITY;
  float highest_m = INFINITY;
  float margin_per_metre = 0;
};

// From the sensor's axes to the level axes of its scan.
class Levelling {
 public:
  Levelling(const Transform& base_from_sensor, double scan_yaw_rad) {
    const Eigen::Quaterniond rotation =
        Eigen::AngleAxisd(-scan_yaw_rad, Eigen::Vector3d::UnitZ()) *
        Eigen::Quaterniond(base_from_sensor.rotation.data()).normalized();
    Eigen::Matrix3f::Map(matrix_.data()) = rotation.toRotationMatrix().cast<float>();
  }

  bool IsLevelAlready() const { return std::abs(matrix_[8]) > 0.999F; }

  [[gnu::always_inline]] LevelPoint Apply(float x_m, float y_m, float z_m) const {
    const float* m = matrix_.data();
    return {m[0] * x_m + m[3] * y_m + m[6] * z_m, m[1] * x_m + m[4] * y_m + m[7] * z_m,
            m[2] * x_m + m[5] * y_m + m[8] * z_m};
  }

 private:
  // Column by column.
  std::array<float, 9> matrix_{};
};

// Spaced by the golden ratio, which falls in step with no sensor's rows or columns.
std::vector<LevelPoint> SampleOf(const PointCloud& cloud, const Levelling& levelling) {
  constexpr size_t kSampleSize = 1500;
  const size_t size = cloud.size();
  std::vector<LevelPoint> sample(std::min(size, kSampleSize));
  for (size_t i = 0; i < sample.size(); ++i) {
    const double share = std::fmod(static_cast<double>(i) * std::numbers::phi, 1);
    const size_t index = size == sample.size() ? i : static_cast<size_t>(share * size);
    sample[i] = levelling.Apply(cloud.x_m[index], cloud.y_m[index], cloud.z_m[index]);
  }
  return sample;
}

// A planar lidar's scan, sent as a cloud. Its plane is neither floor nor ceiling.
bool IsPlanar(const PointCloud& cloud) {
  return std::ranges::all_of(cloud.z_m,
                             [&](float z_m) { return std::abs(z_m - cloud.z_m[0]) < 1e-4F; });
}

Slice SliceOf(const Storey& storey, const std::optional<HeightBand>& band) {
  if (!band) return {storey, kClearanceM, kHeadroomM, kClearancePerMetre};
  return {{storey.floor}, static_cast<float>(band->min_m), static_cast<float>(band->max_m)};
}

// Through three values, at the phases 0, 0.5 and 1.
class Parabola {
 public:
  Parabola(double start, double middle, double end)
      : start_(static_cast<float>(start)),
        slope_(static_cast<float>(4 * middle - 3 * start - end)),
        bend_(static_cast<float>(2 * (start + end) - 4 * middle)) {}

  float At(float phase) const { return start_ + phase * (slope_ + phase * bend_); }

 private:
  float start_, slope_, bend_;
};

// Where the scan's frame at the stamp lies, as seen from that frame during the sweep.
struct StampFrame {
  Parabola x_m, y_m, yaw_rad;
};

StampFrame StampFrameOf(SweepPoses poses, const Pose& base_from_scan) {
  for (Pose& pose : poses) pose = Between(pose * base_from_scan, base_from_scan);
  const auto through = [&](double Pose::* part) {
    return Parabola(poses[0].*part, poses[1].*part, poses[2].*part);
  };
  return {through(&Pose::x_m), through(&Pose::y_m), through(&Pose::yaw_rad)};
}

// std::atan2 to 0.001 degrees, by Abramowitz and Stegun's series 4.4.47.
[[gnu::always_inline]] inline float BearingRad(float x_m, float y_m) {
  constexpr float kPi = std::numbers::pi_v<float>;
  const float t = (std::abs(y_m) - std::abs(x_m)) / (std::abs(y_m) + std::abs(x_m) + 1e-9F);
  const float tt = t * t;
  const float from_axis_rad =
      kPi / 4 + t * (0.9998660F +
                     tt * (-0.3302995F + tt * (0.1801410F + tt * (-0.0851330F + tt * 0.0208351F))));
  return std::copysign(x_m < 0 ? kPi - from_axis_rad : from_axis_rad, y_m);
}

// As FlatReturns counts it, from an angle within four turns of zero.
[[gnu::always_inline]] inline float InBeams(float angle_rad) {
  const float turns = angle_rad * (std::numbers::inv_pi_v<float> / 2) + 4.5F;
  return (turns - static_cast<float>(static_cast<int>(turns))) * kMostFlatBeams;
}

// The loop works on copies and spans, since the compiler vectorizes it only if it can see that the
// results overwrite none of them.
v1::Scan Flatten(const PointCloud& cloud, const Levelling levelling, const Slice slice,
                 const StampFrame stamp, const Body& body) {
  const size_t size = cloud.size();
  std::vector<float> bearings(size), ranges_m(size), heights_m(size);
  const std::span<const float> xs_m = cloud.x_m, ys_m = cloud.y_m, zs_m = cloud.z_m;
  const std::span<const float> phases = cloud.phases;
#pragma omp simd
  for (size_t i = 0; i < size; ++i) {
    const LevelPoint point = levelling.Apply(xs_m[i], ys_m[i], zs_m[i]);
    const float x_m = point.x_m - stamp.x_m.At(phases[i]);
    const float y_m = point.y_m - stamp.y_m.At(phases[i]);
    const float range_m = std::sqrt(x_m * x_m + y_m * y_m);
    bearings[i] = InBeams(BearingRad(x_m, y_m) - stamp.yaw_rad.At(phases[i]));
    const float usable_m = range_m > kShortestRangeM ? range_m : 0;
    ranges_m[i] = slice.Holds(point, range_m) ? usable_m : 0;
    heights_m[i] = point.z_m;
  }
  return ScanOfReturns({bearings, ranges_m, heights_m, cloud.intensities}, body);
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
                     const std::optional<SweepPoses>& stamp_from_base,
                     const std::optional<HeightBand>& band) {
  const v1::Mount mount = LevelMount(base_from_sensor);
  const Levelling levelling(base_from_sensor, mount.yaw_rad());
  Slice slice;
  Body body;
  if (!levelling.IsLevelAlready() || !IsPlanar(cloud)) {
    slice = SliceOf(FindStorey(SampleOf(cloud, levelling), static_cast<float>(-mount.z_m())), band);
    body.radius_m = static_cast<float>(kBodyRadiusM + std::hypot(mount.x_m(), mount.y_m()));
    // A given band may be too narrow for any wall to look upright.
    if (!band) body.deck_below_m = -kLeastHeightOverDeckM;
  }
  const StampFrame stamp = StampFrameOf(stamp_from_base.value_or(SweepPoses()),
                                        {mount.x_m(), mount.y_m(), mount.yaw_rad()});
  v1::Scan scan = Flatten(cloud, levelling, slice, stamp, body);
  *scan.mutable_mount() = mount;
  scan.set_deskewed(stamp_from_base.has_value());
  return scan;
}

}  // namespace fleetloc::formats
