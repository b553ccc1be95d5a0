#include "client/bridge/correction.h"

#include <utility>

#include "proto/convert.h"

namespace fleetloc::bridge {

void Correction::Advance(const formats::OdometrySample& odometry) {
  const std::optional<formats::OdometrySample> last = std::exchange(odometry_, odometry);
  if (!last || !map_from_odom_) return;
  // The time between arrivals stands in for a step of the clock.
  const double arrival_step_s = odometry.moment.arrival_s - last->moment.arrival_s;
  const double stamp_step_s = odometry.moment.stamp_s - last->moment.stamp_s;
  const bool clock_stepped = stamp_step_s < 0 || stamp_step_s > 1 + arrival_step_s;
  const double step_s = clock_stepped ? arrival_step_s : stamp_step_s;
  coasted_s_ += step_s;

  const Pose& from = last->odom_from_base;
  const Pose& to = odometry.odom_from_base;
  if (formats::IsLeap(formats::ToTransform(from), formats::ToTransform(to), step_s)) {
    // The odometry restarted, and the robot is where it was.
    map_from_odom_ = *map_from_odom_ * from * Inverse(to);
  } else {
    coasted_m_ += Distance(from, to);
  }
}

void Correction::Hear(const v1::Estimate& estimate) {
  estimate_ = estimate;
  // A robot has to drive on to settle a doubt about its place, but not off to a mere guess.
  const bool same_place = std::exchange(trusts_next_place_, false) ||
                          (map_from_odom_ && estimate.jump_count() == place_);
  const bool in_doubt =
      estimate.state() == v1::STATE_AMBIGUOUS || estimate.state() == v1::STATE_ODOMETRY_ONLY;
  const bool vouched_for = estimate.state() == v1::STATE_TRACKING || (in_doubt && same_place);
  if (!vouched_for || !estimate.has_map_from_odom()) return;
  map_from_odom_ = FromProto(estimate.map_from_odom());
  place_ = estimate.jump_count();
  coasted_s_ = 0;
  coasted_m_ = 0;
}

bool Correction::expired() const {
  return coasted_s_ > limits_.time_s || coasted_m_ > limits_.distance_m;
}

v1::State Correction::state() const {
  constexpr double kMaxTrackingAgeSeconds = 2;
  if (expired()) return v1::STATE_LOST;
  if (estimate_.state() == v1::STATE_UNSPECIFIED) return v1::STATE_SEARCHING;
  const bool silent =
      estimate_.state() == v1::STATE_TRACKING && coasted_s_ > kMaxTrackingAgeSeconds;
  return silent ? v1::STATE_ODOMETRY_ONLY : estimate_.state();
}

}  // namespace fleetloc::bridge
