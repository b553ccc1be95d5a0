#include "client/formats/ros/transform.h"

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>

#include "client/formats/io/plausible.h"

namespace fleetloc::formats {
namespace {

Eigen::Vector3d TranslationOf(const Transform& transform) {
  return Eigen::Vector3d(transform.translation_m.data());
}

// Launch files often give a quaternion to only two or three digits.
Eigen::Quaterniond RotationOf(const Transform& transform) {
  return Eigen::Quaterniond(transform.rotation.data()).normalized();
}

Transform MakeTransform(const Eigen::Vector3d& translation, const Eigen::Quaterniond& rotation) {
  return {{translation.x(), translation.y(), translation.z()},
          {rotation.x(), rotation.y(), rotation.z(), rotation.w()}};
}

}  // namespace

bool IsPlausible(const Transform& transform) {
  const double length = Eigen::Quaterniond(transform.rotation.data()).norm();
  return std::ranges::all_of(transform.translation_m, IsPlausibleCoordinate) && length > 0.5 &&
         length < 2;
}

Transform operator*(const Transform& a_from_b, const Transform& b_from_c) {
  const Eigen::Quaterniond rotation = RotationOf(a_from_b);
  return MakeTransform(TranslationOf(a_from_b) + rotation * TranslationOf(b_from_c),
                       rotation * RotationOf(b_from_c));
}

Transform Inverse(const Transform& a_from_b) {
  const Eigen::Quaterniond rotation = RotationOf(a_from_b).conjugate();
  return MakeTransform(rotation * -TranslationOf(a_from_b), rotation);
}

Transform Interpolate(const Transform& from, const Transform& to, double fraction) {
  if (from == to) return from;
  return MakeTransform(TranslationOf(from) + fraction * (TranslationOf(to) - TranslationOf(from)),
                       RotationOf(from).slerp(fraction, RotationOf(to)));
}

double Distance(const Transform& a, const Transform& b) {
  return (TranslationOf(a) - TranslationOf(b)).norm();
}

double AngleBetween(const Transform& a, const Transform& b) {
  return RotationOf(a).angularDistance(RotationOf(b));
}

Pose ToPose(const Transform& transform) {
  const Eigen::Vector3d forward = RotationOf(transform) * Eigen::Vector3d::UnitX();
  return {transform.translation_m[0], transform.translation_m[1],
          std::atan2(forward.y(), forward.x())};
}

Transform ToTransform(const Pose& pose) {
  return {{pose.x_m, pose.y_m, 0}, {0, 0, std::sin(pose.yaw_rad / 2), std::cos(pose.yaw_rad / 2)}};
}

Transform ToTransform(const v1::Mount& mount) {
  using Eigen::AngleAxisd;
  using Eigen::Vector3d;
  return MakeTransform({mount.x_m(), mount.y_m(), mount.z_m()},
                       AngleAxisd(mount.yaw_rad(), Vector3d::UnitZ()) *
                           AngleAxisd(mount.pitch_rad(), Vector3d::UnitY()) *
                           AngleAxisd(mount.roll_rad(), Vector3d::UnitX()));
}

v1::Mount ToMount(const Transform& base_from_sensor) {
  const Eigen::Matrix3d rotation = RotationOf(base_from_sensor).toRotationMatrix();
  v1::Mount mount;
  mount.set_x_m(base_from_sensor.translation_m[0]);
  mount.set_y_m(base_from_sensor.translation_m[1]);
  mount.set_z_m(base_from_sensor.translation_m[2]);
  mount.set_roll_rad(std::atan2(rotation(2, 1), rotation(2, 2)));
  mount.set_pitch_rad(std::asin(std::clamp(-rotation(2, 0), -1.0, 1.0)));
  mount.set_yaw_rad(std::atan2(rotation(1, 0), rotation(0, 0)));
  return mount;
}

}  // namespace fleetloc::formats
