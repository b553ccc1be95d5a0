#pragma once

#include <optional>
#include <span>

#include "client/experiments/run.h"

namespace fleetloc::sim {

// What the runs of one experiment and filter come to.
struct Score {
  int runs = 0;
  // The runs that end with the pose right for five updates or more.
  int found = 0;
  // Until the pose is right for good, that update included: 1 is at once. The median of all runs,
  // and absent unless most are found.
  std::optional<int> updates_to_find;
  // The mean from then on.
  std::optional<double> error_m;
  // The share of the updates that were tracking in the wrong place.
  double confidently_wrong = 0;
  // The runs that did.
  std::optional<int> kept_look_alikes;
  // The mean.
  std::optional<double> distance_from_exact;
};

// `runs` must not be empty.
Score ScoreOf(std::span<const Run> runs);

}  // namespace fleetloc::sim
