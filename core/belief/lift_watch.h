#pragma once

#include <optional>

#include "core/geometry/pose.h"
#include "core/sensor/beams.h"
#include "core/sensor/view.h"

namespace fleetloc {

// How far the lidars see in the direction where they see furthest. Infinite in the open.
double ReachM(const BeamSet& beams, const View& view);

// Says when the robot may have ridden a lift. The car moves with the robot, so the scans continue
// each other all the way and the map fits as before. What shows is a wait in a space no larger than
// a car, which ends as a door opens or the robot drives off.
struct LiftWatch {
  // The probability that a ride has ended with this update. `reach_m` is absent without a view.
  double Advance(double elapsed_s, const Pose& moved, std::optional<double> reach_m);

  // Whether the robot has waited long enough to be on another floor by now.
  bool MayBeRiding() const;

  // Whether the last view was closed in.
  bool enclosed = false;
  // The time and the motion since the wait began.
  double waited_s = 0;
  Pose crept;
  // The most that the last views reached, as several lidars may take turns.
  double recent_reach_m = 0;
};

}  // namespace fleetloc
