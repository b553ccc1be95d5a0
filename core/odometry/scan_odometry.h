#pragma once

#include <cstdint>
#include <optional>

#include "core/odometry/calibration.h"
#include "core/odometry/continuity.h"
#include "core/odometry/lidars.h"
#include "core/odometry/mount_check.h"
#include "core/odometry/odometer.h"
#include "core/odometry/wheel_check.h"
#include "core/registration/recent_surfaces.h"
#include "core/sensor/view.h"

namespace fleetloc {
namespace v1 {
class MotionOptions;
}

// How the robot moved since its last update, by all that it has but the map.
struct Motion {
  // The new pose as seen from the old one.
  GaussianPose moved;
  // The share of the view that has given way to other surfaces.
  double novelty = 0;
  // See Continuity::Weigh. Zero if no view could tell.
  double kidnap_log_ratio = 0;
  // Wheels and lidars agree that the robot has stood still for a few updates.
  bool parked = false;
};

// By the wheels alone, as they are. See Lidars for `shows_surfaces`.
Motion WheelMotion(const Movement& wheels, bool shows_surfaces, const v1::MotionOptions& options);

// Holds each view against the robot's own recent ones, with the wheels as a prior. That gives
// motion which stays good where the map is stale or ends, a witness against kidnaps, and a check on
// the wheels, from which it learns their errors and the lidars' delays.
struct ScanOdometry {
  // `view` is of `sweeps`, and need not be usable.
  Motion Advance(const Movement& wheels, const Sweeps& sweeps, const View& view,
                 const v1::MotionOptions& options);

  // See MountCheck.
  void CompareLidars(size_t lidar, const Alignment& alone);

  Calibration calibration;
  Lidars lidars;
  WheelCheck wheel_check;
  MountCheck mount_check;
  Continuity continuity;

  RecentSurfaces surfaces;
  Pose local_from_base;
  // Since the last view that was remembered, and the number of its patches.
  Pose unremembered;
  uint32_t remembered_count = 0;
  // The wheels' noise since the last view.
  Covariance unchecked;
  // The wheels' systematic error since the lidars last measured each axis, as standard deviations.
  double forward_bias_m = 0;
  double turn_bias_rad = 0;
  // For how long neither the wheels nor the lidars have known the speed.
  double adrift_s = 0;
  uint32_t still_updates = 0;
};

}  // namespace fleetloc
