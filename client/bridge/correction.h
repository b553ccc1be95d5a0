#pragma once

#include <cstdint>
#include <optional>

#include "client/bridge/config.h"
#include "client/formats/ros/scan_assembler.h"
#include "core/geometry/pose.h"
#include "fleetloc/v1/belief.pb.h"

namespace fleetloc::bridge {

// The map-to-odom transform that the robot may drive on: the last one that the server vouched for,
// until it is too old. Its age is in the odometry's own time and distance, so it stands still with
// a paused simulation and does not jump with a clock.
class Correction {
 public:
  explicit Correction(const CoastingLimits& limits) : limits_(limits) {}

  void Advance(const formats::OdometrySample& odometry);
  void Hear(const v1::Estimate& estimate);
  // The session was given a pose, so the next estimate is at the place that the user named.
  void TrustNextPlace() { trusts_next_place_ = true; }

  // Absent before the first and past the limits.
  std::optional<Pose> map_from_odom() const { return expired() ? std::nullopt : map_from_odom_; }
  bool expired() const;
  // The server's last word, but odometry_only while it is silent and lost once that is too long.
  v1::State state() const;
  const v1::Estimate& estimate() const { return estimate_; }

  double coasted_s() const { return coasted_s_; }
  double coasted_m() const { return coasted_m_; }

 private:
  CoastingLimits limits_;
  v1::Estimate estimate_;
  std::optional<formats::OdometrySample> odometry_;

  std::optional<Pose> map_from_odom_;
  // The estimate's count of jumps when it gave that transform.
  uint32_t place_ = 0;
  bool trusts_next_place_ = false;
  double coasted_s_ = 0;
  double coasted_m_ = 0;
};

}  // namespace fleetloc::bridge
