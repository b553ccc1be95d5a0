#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/geometry/pose.h"

namespace fleetloc {

// Finding in belief.proto explains the kinds, and has them in the same order.
struct Finding {
  enum class Kind : uint8_t {
    kFrozenLidar,
    kBlindLidar,
    kFrozenWheels,
    kSlippingWheels,
    kMountContradictsOdometry,
    kOdometryRestarted,
    kMayHaveBeenCarried,
    kGivenPoseContradicted,
    kSightingsContradicted,
    kStaleMap,
    kMissingMap,
    kBlockedView,
    kMountOffset,
    kLidarsDisagree,
  };
  static constexpr size_t kKindCount = static_cast<size_t>(Kind::kLidarsDisagree) + 1;

  Kind kind = Kind::kFrozenLidar;
  std::optional<Pose> lidar_mount;
  std::optional<Pose> measured_mount;

  bool operator==(const Finding&) const = default;
};

// The findings that hold. Each stays for a moment after it was last made, so that it does not
// flicker and a slow reader sees it.
struct Findings {
  static constexpr double kLingerS = 2;

  void Age(double elapsed_s);
  void Raise(Finding::Kind kind) { left_s[static_cast<size_t>(kind)] = kLingerS; }
  // In the order of their kinds.
  std::vector<Finding> List() const;

  std::array<double, Finding::kKindCount> left_s = {};
  Pose frozen_mount;
};

}  // namespace fleetloc
