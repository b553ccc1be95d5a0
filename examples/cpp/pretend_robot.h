#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "core/geometry/polygon.h"
#include "core/geometry/pose.h"

// Stands in for your drivers: a robot that circles in an empty room of 10 m by 6 m.
class PretendRobot {
 public:
  static constexpr int kBeams = 180;
  static constexpr double kBeamStepRad = 2 * std::numbers::pi / kBeams;
  static constexpr fleetloc::Pose kStart = {4, 2, 0};

  static fleetloc::Polygon Room() { return fleetloc::Rectangle({0, 0}, {10, 6}); }

  // The odometry overstates every distance by a tenth.
  void Drive(double duration_s) {
    time_s_ += duration_s;
    truth_ = truth_ * fleetloc::Integrate({.forward_m_s = 1.0, .turn_rad_s = 0.6}, duration_s);
    odometry_ =
        odometry_ * fleetloc::Integrate({.forward_m_s = 1.1, .turn_rad_s = 0.6}, duration_s);
  }

  // The first beam points forward.
  std::vector<float> Ranges() const {
    std::vector<float> ranges_m(kBeams);
    for (int i = 0; i < kBeams; ++i) {
      const double dx = std::cos(truth_.yaw_rad + i * kBeamStepRad);
      const double dy = std::sin(truth_.yaw_rad + i * kBeamStepRad);
      ranges_m[i] = std::min((dx > 0 ? 10 - truth_.x_m : truth_.x_m) / std::abs(dx),
                             (dy > 0 ? 6 - truth_.y_m : truth_.y_m) / std::abs(dy));
    }
    return ranges_m;
  }

  double time_s() const { return time_s_; }
  const fleetloc::Pose& odometry() const { return odometry_; }
  const fleetloc::Pose& truth() const { return truth_; }

 private:
  double time_s_ = 0;
  fleetloc::Pose odometry_;
  fleetloc::Pose truth_ = kStart;
};
