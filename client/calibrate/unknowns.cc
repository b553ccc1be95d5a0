#include "client/calibrate/unknowns.h"

#include <array>

namespace fleetloc::calibrate {
namespace {

using Eigen::Vector3d;

constexpr double kMountStep = 1e-5;
// It spans several scans. A velocity from fewer would carry their noise, which then passes for a
// delay.
constexpr double kDelayStepS = 0.15;

// A lidar's mount and delay.
using LidarNumbers = Eigen::Matrix<double, kLidarUnknowns, 1>;

Vector3d Chord(const Pose& from, const Pose& to) {
  const Twist chord = VelocityOf(Between(from, to), 1);
  return {chord.forward_m_s, chord.left_m_s, chord.turn_rad_s};
}

LidarNumbers NumbersOf(const Fix& fix, const Unknowns& unknowns) {
  return unknowns.segment<kLidarUnknowns>(IndexOf(fix.lidar, kX));
}

// Where the base really was when its odometry was taken.
std::optional<Pose> TruePose(const Drive& drive, const Hop& hop, const Fix& fix,
                             const LidarNumbers& lidar) {
  const std::optional<Pose> stated = hop.stint->tracks[fix.lidar].At(fix.stamp_s + lidar[kDelay]);
  if (!stated) return std::nullopt;
  return *stated * drive.mounts[fix.lidar] * Inverse({lidar[kX], lidar[kY], lidar[kYaw]});
}

std::optional<Vector3d> MotionBy(const Drive& drive, const Hop& hop,
                                 const std::array<LidarNumbers, 2>& lidars) {
  const std::optional<Pose> from = TruePose(drive, hop, *hop.from, lidars[0]);
  const std::optional<Pose> to = TruePose(drive, hop, *hop.to, lidars[1]);
  return from && to ? std::optional(Chord(*from, *to)) : std::nullopt;
}

// From the true motion to the reported one.
Eigen::Matrix3d WheelErrors(const Unknowns& unknowns) {
  return Eigen::Matrix3d{{unknowns[kScale], 0, 0},
                         {0, unknowns[kScale], 0},
                         {unknowns[kVeer], 0, unknowns[kTurnScale]}};
}

Vector3d VarianceOf(const Hop& hop) {
  Covariance sum;
  for (const Fix* fix : {hop.from, hop.to}) {
    sum = sum + Rotated(fix->map_from_base.covariance, -fix->map_from_base.mean.yaw_rad);
  }
  return {sum.xx, sum.yy, sum.yaw_yaw};
}

}  // namespace

Vector3d ByWheels(const Hop& hop) {
  return Chord(hop.from->odom_from_base, hop.to->odom_from_base);
}

std::optional<Vector3d> ByLidars(const Drive& drive, const Hop& hop, const Unknowns& unknowns) {
  return MotionBy(drive, hop, {NumbersOf(*hop.from, unknowns), NumbersOf(*hop.to, unknowns)});
}

Vector3d Residual(const Hop& hop, const Vector3d& by_lidars, const Unknowns& unknowns) {
  return ByWheels(hop) - WheelErrors(unknowns) * by_lidars;
}

std::optional<Equation> Linearize(const Drive& drive, const Hop& hop, const Unknowns& unknowns) {
  const std::optional<Vector3d> motion = ByLidars(drive, hop, unknowns);
  if (!motion) return std::nullopt;
  const int ends = hop.crosses_lidars() ? 2 : 1;
  Equation equation{Residual(hop, *motion, unknowns), VarianceOf(hop)};
  equation.indices.resize(kWheelUnknowns + kLidarUnknowns * ends);
  equation.slopes.resize(3, equation.indices.size());
  equation.indices.head<kWheelUnknowns>() << kScale, kTurnScale, kVeer;
  equation.slopes.leftCols<kWheelUnknowns>() =
      -Eigen::Matrix3d{{motion->x(), 0, 0}, {motion->y(), 0, 0}, {0, motion->z(), motion->x()}};

  int term = kWheelUnknowns;
  for (int end = 0; end < ends; ++end) {
    for (const LidarUnknown unknown : {kX, kY, kYaw, kDelay}) {
      const auto motion_after = [&](double step) {
        std::array lidars = {NumbersOf(*hop.from, unknowns), NumbersOf(*hop.to, unknowns)};
        lidars[end][unknown] += step;
        if (ends == 1) lidars[1] = lidars[0];
        return MotionBy(drive, hop, lidars);
      };
      const bool is_delay = unknown == kDelay;
      const std::optional<Vector3d> above = motion_after(is_delay ? kDelayStepS : kMountStep);
      const std::optional<Vector3d> below = is_delay ? motion_after(-kDelayStepS) : motion;
      if (!above || !below) return std::nullopt;
      equation.indices[term] = IndexOf((end == 0 ? hop.from : hop.to)->lidar, unknown);
      equation.slopes.col(term++) =
          WheelErrors(unknowns) * (*below - *above) / (is_delay ? 2 * kDelayStepS : kMountStep);
    }
  }
  return equation;
}

}  // namespace fleetloc::calibrate
