#pragma once

#include <Eigen/Core>

#include "core/geometry/pose.h"

// Poses as vectors of x, y and yaw. Apart from pose.h because Eigen is slow to compile.
namespace fleetloc {

inline Eigen::Matrix3d ToMatrix(const Covariance& c) {
  return Eigen::Matrix3d{
      {c.xx, c.xy, c.x_yaw}, {c.xy, c.yy, c.y_yaw}, {c.x_yaw, c.y_yaw, c.yaw_yaw}};
}

inline Covariance ToCovariance(const Eigen::Matrix3d& m) {
  return {m(0, 0), m(0, 1), m(0, 2), m(1, 1), m(1, 2), m(2, 2)};
}

inline Eigen::Matrix3d Rotation(double yaw_rad) {
  const double cos = std::cos(yaw_rad);
  const double sin = std::sin(yaw_rad);
  return Eigen::Matrix3d{{cos, -sin, 0}, {sin, cos, 0}, {0, 0, 1}};
}

inline Pose Plus(const Pose& pose, const Eigen::Vector3d& change) {
  return Shifted(pose, {change.x(), change.y(), change.z()});
}

inline Eigen::Vector3d Minus(const Pose& a, const Pose& b) {
  return {a.x_m - b.x_m, a.y_m - b.y_m, WrapAngle(a.yaw_rad - b.yaw_rad)};
}

}  // namespace fleetloc
