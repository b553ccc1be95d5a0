#include "core/geometry/pose.h"

namespace fleetloc {

Point operator*(const Pose& a_from_b, const Point& in_b) {
  const double cos = std::cos(a_from_b.yaw_rad);
  const double sin = std::sin(a_from_b.yaw_rad);
  return {a_from_b.x_m + cos * in_b.x_m - sin * in_b.y_m,
          a_from_b.y_m + sin * in_b.x_m + cos * in_b.y_m};
}

Pose operator*(const Pose& a_from_b, const Pose& b_from_c) {
  const Point position = a_from_b * b_from_c.position();
  return {position.x_m, position.y_m, WrapAngle(a_from_b.yaw_rad + b_from_c.yaw_rad)};
}

Pose Inverse(const Pose& a_from_b) {
  return Pose{.yaw_rad = -a_from_b.yaw_rad} * Pose{-a_from_b.x_m, -a_from_b.y_m, 0};
}

Pose Integrate(const Twist& velocity, double duration_s) {
  // An arc's chord points halfway through the turn and is shorter by sin(half) / half.
  const double half_turn_rad = velocity.turn_rad_s * duration_s / 2;
  const double chord_s =
      half_turn_rad == 0 ? duration_s : duration_s * std::sin(half_turn_rad) / half_turn_rad;
  return Pose{.yaw_rad = half_turn_rad} *
         Pose{velocity.forward_m_s * chord_s, velocity.left_m_s * chord_s, half_turn_rad};
}

}  // namespace fleetloc
