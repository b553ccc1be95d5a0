#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "core/belief/lift_watch.h"
#include "core/belief/posterior.h"
#include "core/localizer/estimate.h"
#include "core/localizer/health.h"
#include "core/odometry/odometer.h"
#include "core/odometry/scan_odometry.h"
#include "core/registration/reflectors.h"
#include "core/registration/wall_depth.h"

namespace fleetloc {

// Searches that change nothing come ever more rarely. In metres plus radians of motion.
struct SearchPace {
  double wait = 0;
  double interval = 0;
};

// All that a localizer carries from one update to the next.
struct LocalizerState {
  // Every random draw is keyed by these two.
  uint64_t seed = 0;
  uint64_t step = 0;

  Odometer odometer;
  ScanOdometry odometry;
  // Whether the robot has ever sent a usable scan; and of the last one, its lidar and whether it
  // knew its beams' times.
  bool has_lidar = false;
  uint32_t last_lidar = 0;
  bool timed_scans = false;

  // Used only with several floors.
  LiftWatch lift_watch;

  Posterior posterior;
  // Whether a measurement has come since the belief was set, and the motion since the last one that
  // passed the gate.
  bool checked = false;
  Pose ungated;
  // Whether the place has been sure at the last update, and no kidnap is plausible since.
  bool sure = false;
  // Where the robot was said to be, until it is found or nothing fits there.
  std::optional<Region> region;
  // The pose that was given, as it has moved since, until the robot is tracked.
  std::optional<GaussianPose> given;
  SearchPace pace;
  WallDepth wall_depth;
  ReflectorDepth reflector_depth;

  Health health;
  Estimate estimate;
};

// As FilterState in filter_state.proto. Without `whole`, only the calibration and the places
// believed in.
std::string Serialize(const LocalizerState& state, bool whole);

// Returns InvalidArgument for anything that Serialize cannot have written. Places on floors from
// `floor_count` on are dropped, and the rest is then read as a checkpoint.
absl::StatusOr<LocalizerState> Deserialize(const std::string& bytes, const v1::Options& options,
                                           size_t floor_count);

}  // namespace fleetloc
