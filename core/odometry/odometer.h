#pragma once

#include <cstdint>
#include <optional>

#include "core/geometry/pose.h"
#include "core/sensor/observation.h"

namespace fleetloc {

// How the robot moved since its last update.
struct Movement {
  enum class Source : uint8_t {
    kOdometry,
    kCommand,
    // The update says nothing of motion.
    kSilent,
    // The odometry restarted or made an impossible step.
    kJumped,
  };

  // What an update may hide when its motion is not known.
  static constexpr double kUnknownSigmaM = 0.15;
  static constexpr double kUnknownSigmaRad = 0.15;

  bool IsKnown() const { return source == Source::kOdometry || source == Source::kCommand; }

  Source source = Source::kSilent;
  // The new pose as seen from the old one. When that is not known, the last velocity stands in.
  Pose moved;
  // By the robot's clock; zero when that went backwards.
  double elapsed_s = 0;
  Twist command;
  // During the scans.
  Twist velocity;
};

// Turns absolute odometry and velocity commands into movements.
struct Odometer {
  Movement Advance(const Observation& observation, double max_speed_m_s);
  // The motion at the last velocity, for a moment at most.
  Pose Coast(double elapsed_s);

  std::optional<Pose> odom_from_base;
  uint32_t epoch = 0;
  // Of the last odometry, and of the last update of any kind.
  double odometry_stamp_s = 0;
  std::optional<double> stamp_s;
  // Over the last odometry step, and for how long it has stood in for odometry since.
  Twist velocity;
  double coasted_s = 0;
};

}  // namespace fleetloc
