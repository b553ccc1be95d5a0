#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/experiments/experiment.h"
#include "client/sdk/client.h"

namespace fleetloc::sim {

// An estimate further from the truth than this is in the wrong place.
inline constexpr double kWrongPlaceM = 0.5;

// One update, held against the truth.
struct Moment {
  v1::State state = v1::STATE_UNSPECIFIED;
  // Infinite without a pose.
  double error_m = 0;
  double odometry_error_m = 0;

  bool right() const { return error_m < kWrongPlaceM; }
  bool confidently_wrong() const { return state == v1::STATE_TRACKING && !right(); }
};

struct Run {
  // From the script's trouble on.
  std::span<const Moment> scored() const { return std::span(moments).subspan(trouble_at); }

  std::vector<Moment> moments;
  int trouble_at = 0;
  // Whether the truth and all its look-alikes still held weight when they were last alike.
  std::optional<bool> kept_look_alikes;
  // The door corridor only: the total variation between the last belief and the exact one.
  std::optional<double> distance_from_exact;
};

struct Trial {
  const Experiment* experiment = nullptr;
  v1::Options options;
  uint64_t seed = 0;
};

// A server that has the scenario's map.
struct Venue {
  client::Client client;
  std::string map;
  // No other session's name may begin with it.
  std::string session_prefix;
};

// Gives each trial a session of its own for as long as it runs, `robots_at_once` at a time. The
// runs are in the order of the trials.
absl::StatusOr<std::vector<Run>> RunTrials(const Venue& venue, std::span<const Trial> trials,
                                           int robots_at_once);

// The same robot, localized by a landmark EKF instead of the service. It is always tracking.
Run RunEkf(const Experiment& experiment, uint64_t seed);

}  // namespace fleetloc::sim
