#pragma once

#include <cmath>
#include <numbers>

namespace fleetloc {

// Into [-pi, pi).
inline double WrapAngle(double angle_rad) {
  constexpr double kTurn = 2 * std::numbers::pi;
  return angle_rad - kTurn * std::floor((angle_rad + std::numbers::pi) / kTurn);
}

struct Point {
  double x_m = 0;
  double y_m = 0;

  bool operator==(const Point&) const = default;
};

// Named `a_from_b`, the pose of frame b in frame a, so that `a_from_b * b_from_c` is `a_from_c`.
struct Pose {
  double x_m = 0;
  double y_m = 0;
  double yaw_rad = 0;

  Point position() const { return {x_m, y_m}; }
  bool operator==(const Pose&) const = default;
};

// The upper triangle of a pose's covariance.
struct Covariance {
  double xx = 0;
  double xy = 0;
  double x_yaw = 0;
  double yy = 0;
  double y_yaw = 0;
  double yaw_yaw = 0;

  static constexpr Covariance FromSigmas(double position_m, double yaw_rad) {
    return {
        .xx = position_m * position_m, .yy = position_m * position_m, .yaw_yaw = yaw_rad * yaw_rad};
  }
  bool operator==(const Covariance&) const = default;
};

struct GaussianPose {
  Pose mean;
  Covariance covariance;
};

// A velocity in the base frame.
struct Twist {
  double forward_m_s = 0;
  double left_m_s = 0;
  double turn_rad_s = 0;
};

Point operator*(const Pose& a_from_b, const Point& in_b);
Pose operator*(const Pose& a_from_b, const Pose& b_from_c);
Pose Inverse(const Pose& a_from_b);

// `to` as seen from `from`.
inline Pose Between(const Pose& from, const Pose& to) { return Inverse(from) * to; }

inline double Distance(const Point& a, const Point& b) {
  return std::sqrt((a.x_m - b.x_m) * (a.x_m - b.x_m) + (a.y_m - b.y_m) * (a.y_m - b.y_m));
}
inline double Distance(const Pose& a, const Pose& b) {
  return Distance(a.position(), b.position());
}

// Driving and turning in one figure: a radian changes the view about as much as a metre.
inline double Extent(const Pose& moved) {
  return Distance(Pose{}, moved) + std::abs(moved.yaw_rad);
}

// The smaller angle between two headings.
inline double AngleBetween(const Pose& a, const Pose& b) {
  return std::abs(WrapAngle(a.yaw_rad - b.yaw_rad));
}

// Adds `offset` to x, y and yaw, in the frame that `pose` is given in.
inline Pose Shifted(const Pose& pose, const Pose& offset) {
  return {pose.x_m + offset.x_m, pose.y_m + offset.y_m, WrapAngle(pose.yaw_rad + offset.yaw_rad)};
}

Covariance operator+(const Covariance& a, const Covariance& b);
Covariance operator*(double factor, const Covariance& c);
// The same covariance, seen from a frame in which its own is turned by `yaw_rad`.
Covariance Rotated(const Covariance& c, double yaw_rad);

// Composes two poses whose errors are independent, to first order.
GaussianPose operator*(const GaussianPose& a_from_b, const GaussianPose& b_from_c);

// Whether the numbers are finite and not absurd, and the covariance is positive semi-definite.
bool IsPlausible(const GaussianPose& gaussian);

inline bool Within(const Pose& a, const Pose& b, double distance_m, double angle_rad) {
  return Distance(a, b) < distance_m && AngleBetween(a, b) < angle_rad;
}

// Whether two poses are too close to be rivals.
inline bool IsSamePlace(const Pose& a, const Pose& b) { return Within(a, b, 0.3, 0.2); }

// Whether going from one pose to the other is a change of place rather than a correction.
inline bool IsJump(const Pose& from, const Pose& to) { return !Within(from, to, 0.5, 0.35); }

// The standard deviation of the position along its least certain direction.
double LargestSigma(const Covariance& covariance);

// The heading of that direction, or its opposite.
inline double LeastCertainDirection(const Covariance& c) {
  return std::atan2(2 * c.xy, c.xx - c.yy) / 2;
}

// Where holding `velocity` leads, along its arc, relative to the start.
Pose Integrate(const Twist& velocity, double duration_s);

// The velocity that leads to `moved`.
Twist VelocityOf(const Pose& moved, double duration_s);

}  // namespace fleetloc
