#include <cmath>

#include "core/sensor/scan_projection.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/sensor/scan_projection_kernel.cc"
#include "hwy/foreach_target.h"
// After foreach_target.h:
#include "core/base/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fleetloc::HWY_NAMESPACE {

void ProjectBeams(const Scan& scan, const Twist& velocity, float min_range_m, float max_range_m,
                  const ProjectedScan& out) {
  // The sensor's x and y axes, seen from above.
  const Mount& mount = scan.mount;
  const Pose turn{.yaw_rad = mount.yaw_rad};
  const Point x_axis = turn * Point{std::cos(mount.pitch_rad), 0};
  const Point y_axis =
      turn * Point{std::sin(mount.pitch_rad) * std::sin(mount.roll_rad), std::cos(mount.roll_rad)};
  const bool skewed = scan.time_increment_s != 0;
  const Floats first_rad = Splat(WrapAngle(scan.angle_min_rad));

  for (size_t i = 0; i < PaddedSize(scan.ranges_m.size()); i += kLanes) {
    const Floats index = hn::Iota(kF32, 0) + Splat(i);
    const Floats bearing_rad =
        WrapAngles(hn::MulAdd(index, Splat(scan.angle_increment_rad), first_rad));
    const Floats cos = hn::Cos(kF32, bearing_rad);
    const Floats sin = hn::Sin(kF32, bearing_rad);
    Floats along_x = cos * Splat(x_axis.x_m) + sin * Splat(y_axis.x_m);
    Floats along_y = cos * Splat(x_axis.y_m) + sin * Splat(y_axis.y_m);
    Floats start_x = Splat(mount.x_m);
    Floats start_y = Splat(mount.y_m);
    if (skewed) {
      const Floats late_s = index * Splat(scan.time_increment_s);
      const Floats half_rad = WrapAngles(late_s * Splat(velocity.turn_rad_s / 2));
      const Floats half_cos = hn::Cos(kF32, half_rad);
      const Floats half_sin = hn::Sin(kF32, half_rad);
      const auto half_turn = [&](Floats& x, Floats& y) HWY_ATTR {
        const Floats turned_x = half_cos * x - half_sin * y;
        y = half_sin * x + half_cos * y;
        x = turned_x;
      };
      half_turn(start_x, start_y);
      start_x = hn::MulAdd(late_s, Splat(velocity.forward_m_s), start_x);
      start_y = hn::MulAdd(late_s, Splat(velocity.left_m_s), start_y);
      half_turn(start_x, start_y);
      half_turn(along_x, along_y);
      half_turn(along_x, along_y);
    }

    // NaN fails the first comparison. A beam that points nearly straight up or down is no use.
    const Floats reading_m = Fetch(out.ranges_m + i);
    const Floats level = hn::Sqrt(along_x * along_x + along_y * along_y);
    const auto usable = hn::And(reading_m >= Splat(min_range_m), level > Splat(0.1));
    const Floats range_m = hn::IfThenElseZero(usable, hn::Min(reading_m, Splat(max_range_m)));
    Put(start_x, out.start_x_m + i);
    Put(start_y, out.start_y_m + i);
    Put(hn::MulAdd(along_x, range_m, start_x), out.end_x_m + i);
    Put(hn::MulAdd(along_y, range_m, start_y), out.end_y_m + i);
    Put(range_m * level, out.ranges_m + i);
    Put(Splat(max_range_m) * level, out.max_ranges_m + i);
  }
}

}  // namespace fleetloc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fleetloc {

HWY_EXPORT(ProjectBeams);

void ProjectScan(const Scan& scan, const Twist& velocity, float min_range_m, float max_range_m,
                 const ProjectedScan& out) {
  HWY_DYNAMIC_DISPATCH(ProjectBeams)(scan, velocity, min_range_m, max_range_m, out);
}

}  // namespace fleetloc
#endif
