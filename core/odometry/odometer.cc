#include "core/odometry/odometer.h"

#include <algorithm>
#include <cmath>

namespace fleetloc {
namespace {

// Stamps come in bursts and step back, so a step of this length is possible whatever they say.
constexpr double kAlwaysPossibleM = 2;
// Over a shorter or longer time, one step says little of the velocity at its end.
constexpr double kMinVelocityBaseS = 0.005;
constexpr double kMaxVelocityBaseS = 1;
constexpr double kMaxTurnRateRadS = 10;

constexpr double kLongestCoastS = 0.5;

// Zero where the stamps cannot be right.
Twist VelocityOver(const Pose& moved, double duration_s, double max_speed_m_s) {
  if (duration_s < kMinVelocityBaseS || duration_s > kMaxVelocityBaseS ||
      Distance(Pose{}, moved) > max_speed_m_s * duration_s ||
      std::abs(moved.yaw_rad) > kMaxTurnRateRadS * duration_s) {
    return {};
  }
  return VelocityOf(moved, duration_s);
}

}  // namespace

Pose Odometer::Coast(double elapsed_s) {
  const double duration_s = std::clamp(kLongestCoastS - coasted_s, 0.0, elapsed_s);
  coasted_s += duration_s;
  return Integrate(velocity, duration_s);
}

Movement Odometer::Advance(const Observation& observation, double max_speed_m_s) {
  Movement movement{.elapsed_s =
                        std::max(0.0, observation.stamp_s - stamp_s.value_or(observation.stamp_s))};
  stamp_s = observation.stamp_s;

  if (const auto& command = observation.command) {
    movement.source = Movement::Source::kCommand;
    movement.moved = Integrate(command->velocity, command->duration_s);
    movement.elapsed_s = command->duration_s;
    movement.command = movement.velocity = command->velocity;
    // Later odometry would cover this stretch again.
    odom_from_base.reset();
  } else if (const auto& odometry = observation.odom_from_base) {
    const Pose moved = odom_from_base && *odometry != *odom_from_base
                           ? Between(*odom_from_base, *odometry)
                           : Pose{};
    const double base_s = observation.stamp_s - odometry_stamp_s;
    const bool restarted = odom_from_base && observation.odometry_epoch != epoch;
    if (restarted || Distance(Pose{}, moved) > std::max(kAlwaysPossibleM, max_speed_m_s * base_s)) {
      movement.source = Movement::Source::kJumped;
      movement.moved = Coast(movement.elapsed_s);
    } else {
      movement.source = Movement::Source::kOdometry;
      movement.moved = moved;
      if (coasted_s == 0) velocity = VelocityOver(moved, base_s, max_speed_m_s);
      coasted_s = 0;
    }
    movement.velocity = velocity;
    odom_from_base = odometry;
    epoch = observation.odometry_epoch;
    odometry_stamp_s = observation.stamp_s;
  } else if (odom_from_base) {
    // The next odometry covers this stretch again, so the guess is booked against it.
    movement.moved = Coast(movement.elapsed_s);
    movement.velocity = velocity;
    odom_from_base = *odom_from_base * movement.moved;
  }
  movement.velocity = observation.velocity.value_or(movement.velocity);
  return movement;
}

}  // namespace fleetloc
