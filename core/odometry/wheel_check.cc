#include "core/odometry/wheel_check.h"

#include <algorithm>
#include <cmath>

namespace fleetloc {
namespace {

constexpr double kHardestBrakingMS2 = 4;
constexpr double kFastestMS = 3;
// Below this a sudden stop is as likely the odometry's rounding.
constexpr double kCrawlMS = 0.2;

// The wheels are overruled when they are off by this much, plus this share of their way, within
// about this time.
constexpr double kSlipM = 0.1;
constexpr double kSlipShare = 0.3;
constexpr double kSlipMemoryS = 1;
constexpr double kVelocityMemoryS = 0.4;

// A mount is wrong once this much of the last ten metres or radians has gone the wrong way.
constexpr double kMountExtent = 1;
constexpr double kMountMemoryExtent = 10;
constexpr double kMountToleranceRad = 0.2;

double Length(const Point& vector) { return Distance({}, vector); }

Point FadedSum(const Point& sum, double kept, const Point& added, double factor = 1) {
  return {kept * sum.x_m + factor * added.x_m, kept * sum.y_m + factor * added.y_m};
}

double SlipLimitM(const WheelCheck& check) { return kSlipM + kSlipShare * Length(check.wheel_way); }

void CompareDirections(const Pose& by_wheels, const Pose& settled, bool seen, WheelCheck& check) {
  const double turn_rad = std::min(std::abs(by_wheels.yaw_rad), std::abs(settled.yaw_rad));
  check.agreed_turn_rad = check.agreed_turn_rad * (1 - turn_rad / kMountMemoryExtent) +
                          std::copysign(turn_rad, by_wheels.yaw_rad * settled.yaw_rad);
  if (!seen) return;
  const double wheels_m = Length(by_wheels.position());
  const double settled_m = Length(settled.position());
  const double kept = std::exp(-std::min(wheels_m, settled_m) / kMountMemoryExtent);
  const Point product{by_wheels.x_m * settled.x_m + by_wheels.y_m * settled.y_m,
                      by_wheels.x_m * settled.y_m - by_wheels.y_m * settled.x_m};
  check.turned_way =
      FadedSum(check.turned_way, kept, product, 1 / (std::max(wheels_m, settled_m) + 1e-9));
  check.way_m = kept * check.way_m + std::min(wheels_m, settled_m);
}

}  // namespace

void WheelCheck::Notice(const Pose& by_wheels, double elapsed_s) {
  if (elapsed_s < 0.005) return;
  const double step_m = Length(by_wheels.position());
  least_speed_m_s -= kHardestBrakingMS2 * elapsed_s;
  stalled = step_m < 0.002 && (stalled || least_speed_m_s > kCrawlMS);
  least_speed_m_s = std::max(least_speed_m_s, std::min(step_m / elapsed_s, kFastestMS));
}

void WheelCheck::Compare(const Pose& by_wheels, const Pose& settled, double elapsed_s,
                         double seen) {
  const bool stood =
      Length(settled.position()) < 0.3 * Length(Coasted({}, elapsed_s).position()) + 0.005;
  seen_standing = stalled && stood ? seen_standing + seen : 0;
  if (seen_standing > 0.5) stalled = false;
  if (elapsed_s > kSlipMemoryS) return;
  const double kept = std::exp(-std::max(elapsed_s, 0.01) / kSlipMemoryS);
  const double limit_m = SlipLimitM(*this);
  const Point error{settled.x_m - by_wheels.x_m, settled.y_m - by_wheels.y_m};
  // One bad step is no fault, however bad.
  slip = FadedSum(slip, kept, error, std::min(1.0, 0.4 * limit_m / (Length(error) + 1e-9)));
  wheel_way = FadedSum(wheel_way, kept, by_wheels.position());
  if (Length(slip) > limit_m) overruled = true;
  if (Length(slip) < limit_m / 2 && Length(wheel_way) > kSlipM / 2) overruled = false;

  const double velocity_kept = std::exp(-std::max(elapsed_s, 0.01) / kVelocityMemoryS);
  settled_way = FadedSum(settled_way, velocity_kept, settled.position());
  settled_s = velocity_kept * settled_s + elapsed_s;
  if (settled_s > kVelocityMemoryS / 2) {
    top_speed_m_s = std::clamp(Length(settled_way) / settled_s, std::min(top_speed_m_s, kFastestMS),
                               kFastestMS);
  }
  CompareDirections(by_wheels, settled, seen > 0.5, *this);
}

Twist WheelCheck::Velocity() const {
  if (settled_s < 0.05) return {};
  return {settled_way.x_m / settled_s, settled_way.y_m / settled_s, 0};
}

Pose WheelCheck::Coasted(const Pose& by_wheels, double elapsed_s) const {
  const Pose step = Integrate(Velocity(), std::min(elapsed_s, kSlipMemoryS));
  return {step.x_m, step.y_m, by_wheels.yaw_rad};
}

WheelFault WheelCheck::Fault() const {
  if (!overruled) return WheelFault::kNone;
  const bool moving = Length(wheel_way) > Length(slip) / 4;
  return moving ? WheelFault::kSlipping : WheelFault::kFrozen;
}

bool WheelCheck::MountContradicts() const {
  // Most of the way must point the same wrong way: a slip does not.
  const bool steady = Length(turned_way) > std::max(kMountExtent, 0.7 * way_m);
  return agreed_turn_rad < -kMountExtent ||
         (steady && std::abs(std::atan2(turned_way.y_m, turned_way.x_m)) > kMountToleranceRad);
}

}  // namespace fleetloc
