#include "core/localizer/odometer.h"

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

}  // namespace

double Movement::Extent() const { return Distance(Pose{}, moved) + std::abs(moved.yaw_rad); }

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
    const double distance_m = Distance(Pose{}, moved);
    const bool restarted = odom_from_base && observation.odometry_epoch != epoch;
    if (restarted || distance_m > std::max(kAlwaysPossibleM, max_speed_m_s * base_s)) {
      movement.source = Movement::Source::kJumped;
    } else {
      movement.source = Movement::Source::kOdometry;
      movement.moved = moved;
      if (base_s > kMinVelocityBaseS && base_s < kMaxVelocityBaseS &&
          distance_m < max_speed_m_s * base_s &&
          std::abs(moved.yaw_rad) < kMaxTurnRateRadS * base_s) {
        const Point chord = Pose{.yaw_rad = -moved.yaw_rad / 2} * moved.position();
        movement.velocity = {chord.x_m / base_s, chord.y_m / base_s, moved.yaw_rad / base_s};
      }
    }
    odom_from_base = odometry;
    epoch = observation.odometry_epoch;
    odometry_stamp_s = observation.stamp_s;
  }
  movement.velocity = observation.velocity.value_or(movement.velocity);
  return movement;
}

}  // namespace fleetloc
