#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "client/experiments/experiment.h"
#include "client/experiments/run.h"

// Runs one scenario's experiments through the service, and words the results.
namespace fleetloc::sim {

struct Sheet {
  std::string heading;
  // The first has the columns' titles.
  std::vector<std::vector<std::string>> rows;
  // Whole lines.
  std::string legend;
};

// A row for each experiment and filter, over `runs` seeds.
absl::StatusOr<Sheet> CompareFilters(
    const Venue& venue, std::span<const Experiment> experiments, uint64_t first_seed, int runs,
    absl::FunctionRef<void(double done, const std::string& row)> on_progress);

// One robot for each experiment, all at once and with its last filter, and their states over time.
absl::StatusOr<Sheet> ShowFleet(const Venue& venue, std::span<const Experiment> experiments,
                                uint64_t seed);

}  // namespace fleetloc::sim
