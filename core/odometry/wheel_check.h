#pragma once

#include <cstdint>

#include "core/geometry/pose.h"

namespace fleetloc {

enum class WheelFault : uint8_t { kNone, kFrozen, kSlipping };

// Holds the wheels against the motion that the lidars saw, to tell when they cannot be believed.
struct WheelCheck {
  // Call it with each of the wheels' steps, before the lidars are asked.
  void Notice(const Pose& by_wheels, double elapsed_s);
  // And then this, with the step that was settled on. `seen` is how far its length rests on the
  // lidars, from 0 to 1.
  void Compare(const Pose& by_wheels, const Pose& settled, double elapsed_s, double seen);

  // Whether the robot may be driving at any speed, whatever the wheels say.
  bool in_doubt() const { return overruled || stalled; }
  // Of late, by the settled steps.
  Twist Velocity() const;
  // The step if the robot kept that velocity, and turned as the wheels say.
  Pose Coasted(const Pose& by_wheels, double elapsed_s) const;

  WheelFault Fault() const;
  // Whether the lidars see the robot drive or turn in another direction than the wheels do, as they
  // would on a mount that is not as stated.
  bool MountContradicts() const;

  // The lidars have contradicted the wheels, and the two have not agreed on a move since.
  bool overruled = false;
  // The wheels stopped faster than a robot can brake, and no lidar has confirmed that.
  bool stalled = false;
  // The sum of `seen` over the steps since.
  double seen_standing = 0;
  // The wheels' last speed, less what braking can have taken off since.
  double least_speed_m_s = 0;
  double top_speed_m_s = 0.3;

  // Sums in the base frame, which fade with time.
  Point slip;
  Point wheel_way;
  Point settled_way;
  double settled_s = 0;

  // Sums that fade with motion: of the distance, turned by the angle from the wheels' direction to
  // the lidars'; and of the turns, negative where the two differ in sign.
  Point turned_way;
  double way_m = 0;
  double agreed_turn_rad = 0;
};

}  // namespace fleetloc
