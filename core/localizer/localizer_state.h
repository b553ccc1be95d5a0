#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "core/localizer/contest.h"
#include "core/localizer/estimate.h"
#include "core/localizer/monitor.h"
#include "core/localizer/odometer.h"

namespace fleetloc {

// All that a localizer carries from one update to the next.
struct LocalizerState {
  // Every random draw is keyed by these two.
  uint64_t seed = 0;
  uint64_t step = 0;
  Odometer odometer;
  Contest contest;
  Monitor monitor;
  // Where the robot was said to be, until it is found or has moved on.
  std::optional<Region> region;
  Estimate estimate;
};

// As FilterState in filter_state.proto. Without `whole`, only the places believed in.
std::string Serialize(const LocalizerState& state, bool whole);

// Returns InvalidArgument for anything that Serialize cannot have written.
absl::StatusOr<LocalizerState> Deserialize(const std::string& bytes, const v1::Options& options);

}  // namespace fleetloc
