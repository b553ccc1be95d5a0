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

Covariance operator+(const Covariance& a, const Covariance& b) {
  return {a.xx + b.xx, a.xy + b.xy,       a.x_yaw + b.x_yaw,
          a.yy + b.yy, a.y_yaw + b.y_yaw, a.yaw_yaw + b.yaw_yaw};
}

Covariance operator*(double factor, const Covariance& c) {
  return {factor * c.xx, factor * c.xy,    factor * c.x_yaw,
          factor * c.yy, factor * c.y_yaw, factor * c.yaw_yaw};
}

Covariance Rotated(const Covariance& c, double yaw_rad) {
  const double cos = std::cos(yaw_rad);
  const double sin = std::sin(yaw_rad);
  return {.xx = cos * cos * c.xx - 2 * cos * sin * c.xy + sin * sin * c.yy,
          .xy = cos * sin * (c.xx - c.yy) + (cos * cos - sin * sin) * c.xy,
          .x_yaw = cos * c.x_yaw - sin * c.y_yaw,
          .yy = sin * sin * c.xx + 2 * cos * sin * c.xy + cos * cos * c.yy,
          .y_yaw = sin * c.x_yaw + cos * c.y_yaw,
          .yaw_yaw = c.yaw_yaw};
}

GaussianPose operator*(const GaussianPose& a_from_b, const GaussianPose& b_from_c) {
  const Pose mean = a_from_b.mean * b_from_c.mean;
  const double dx = mean.x_m - a_from_b.mean.x_m;
  const double dy = mean.y_m - a_from_b.mean.y_m;
  // The first heading's error swings the second pose about the first.
  const Covariance& c = a_from_b.covariance;
  const Covariance sum = Rotated(b_from_c.covariance, a_from_b.mean.yaw_rad) +
                         Covariance{.xx = c.xx - 2 * dy * c.x_yaw + dy * dy * c.yaw_yaw,
                                    .xy = c.xy + dx * c.x_yaw - dy * c.y_yaw - dx * dy * c.yaw_yaw,
                                    .x_yaw = c.x_yaw - dy * c.yaw_yaw,
                                    .yy = c.yy + 2 * dx * c.y_yaw + dx * dx * c.yaw_yaw,
                                    .y_yaw = c.y_yaw + dx * c.yaw_yaw,
                                    .yaw_yaw = c.yaw_yaw};
  // After a drive that long the belief says nothing, and its numbers would soon overflow.
  constexpr Covariance kAnywhere = Covariance::FromSigmas(1000, std::numbers::pi);
  return {mean, sum.xx + sum.yy + sum.yaw_yaw < 3 * kAnywhere.xx ? sum : kAnywhere};
}

bool IsPlausible(const GaussianPose& gaussian) {
  const auto& [mean, given] = gaussian;
  // Sylvester's criterion, with room for rounding and for variances of zero.
  const double room = 1e-6 * (given.xx + given.yy + given.yaw_yaw) + 1e-12;
  const Covariance c = given + Covariance{.xx = room, .yy = room, .yaw_yaw = room};
  const double minor = c.xx * c.yy - c.xy * c.xy;
  const double determinant = c.yaw_yaw * minor - c.xx * c.y_yaw * c.y_yaw +
                             2 * c.xy * c.x_yaw * c.y_yaw - c.yy * c.x_yaw * c.x_yaw;
  return std::abs(mean.x_m) + std::abs(mean.y_m) + std::abs(mean.yaw_rad) < 1e9 &&
         c.xx + c.yy + c.yaw_yaw < 1e8 && c.xx > 0 && minor > 0 && determinant > 0;
}

double LargestSigma(const Covariance& covariance) {
  const double half_gap = (covariance.xx - covariance.yy) / 2;
  return std::sqrt((covariance.xx + covariance.yy) / 2 +
                   std::sqrt(half_gap * half_gap + covariance.xy * covariance.xy));
}

Pose Integrate(const Twist& velocity, double duration_s) {
  // An arc's chord points halfway through the turn and is shorter by sin(half) / half.
  const double half_turn_rad = velocity.turn_rad_s * duration_s / 2;
  const double chord_s =
      half_turn_rad == 0 ? duration_s : duration_s * std::sin(half_turn_rad) / half_turn_rad;
  return Pose{.yaw_rad = half_turn_rad} *
         Pose{velocity.forward_m_s * chord_s, velocity.left_m_s * chord_s, half_turn_rad};
}

Twist VelocityOf(const Pose& moved, double duration_s) {
  const Point chord = Pose{.yaw_rad = -moved.yaw_rad / 2} * moved.position();
  return {chord.x_m / duration_s, chord.y_m / duration_s, moved.yaw_rad / duration_s};
}

}  // namespace fleetloc
