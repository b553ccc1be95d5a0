#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/geometry/pose.h"
#include "core/odometry/learned.h"

namespace fleetloc {

// What a robot has learned about its own sensors; calibration.proto explains the fields. Each
// starts as what is common in wheeled robots.
struct Calibration {
  static constexpr size_t kMaxLidars = 8;

  struct Lidar {
    // Most drivers stamp right, so a delay counts only as far as it stands out from its sigma.
    double LikelyDelayS() const;

    Pose mount;
    Learned delay_s{0, 0.05};
  };

  Learned wheel_scale{1, 0.04};
  Learned turn_scale{1, 0.04};
  Learned veer_rad_per_m{0, 0.02};
  double distance_noise = 1;
  double turn_noise = 1;
  uint32_t leg_count = 0;
  std::vector<Lidar> lidars;
  // Between the wheels' three numbers and then the lidars' delays. While a robot first gathers
  // speed, a wrong scale and a delay look alike, and only this lets it take back the wrong guess.
  std::array<double, CorrelationCount(3 + kMaxLidars)> correlations = {};
};

// Lidars are told apart by their mounts.
inline bool IsSameMount(const Pose& a, const Pose& b) { return Within(a, b, 0.02, 0.02); }

// Whether every number is within what learning can reach.
bool IsPlausible(const Calibration& calibration);

// The wheels' `moved`, put right.
Pose Corrected(const Calibration& calibration, const Pose& moved);

// A short stretch of driving, as the wheels and one lidar measured it.
struct Leg {
  struct Axis {
    double by_wheels = 0;
    // Between the poses at which the first and the last scan were really taken.
    double by_lidar = 0;
    // By how much the speed rose. A lidar that is late sees the rise later than the wheels.
    double speed_change = 0;
    // The same by the lidar, to confirm it.
    double seen_speed_change = 0;
    // Of the wheels' measurement, by the options.
    double variance = 0;
    // Whether the lidar saw enough to measure this axis all along.
    bool seen = true;
  };

  // In metres along the base's x, and in radians.
  Axis forward;
  Axis turn;
};

// One step of a Kalman filter for each axis that the lidar with this index saw.
void Learn(const Leg& leg, size_t lidar, Calibration& calibration);

// Keeps only the lidars' mounts.
void Unlearn(Calibration& calibration);

}  // namespace fleetloc
