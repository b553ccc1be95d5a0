#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "client/scenarios/scenario.h"
#include "fleetloc/v1/localization.pb.h"

namespace fleetloc::sim {

// What happens to a robot as it follows its scenario's tour.
struct Script {
  Pose start;
  // If not, the filter is told only the scenario's start region.
  bool start_is_known = true;
  // The first comes before any motion.
  int updates = 0;
  // The share of the racks that are no longer where the map has them.
  double racks_changed = 0;

  // The trouble starts just before this update, counted from 0. Runs are scored from here on.
  int trouble_at = 0;
  std::optional<Pose> carried_to;
  // These last for `trouble_updates`.
  Obstruction obstruction;
  int trouble_updates = 0;
};

struct Filter {
  std::string name;
  v1::Options options;
};

// The name of the filter that has no option set.
inline constexpr char kDefaultFilter[] = "default";

struct Experiment {
  const Scenario* scenario = nullptr;
  std::string name;
  // A few words.
  std::string story;
  std::function<Script(uint64_t seed)> script;
  // The textbook's, and last the default.
  std::vector<Filter> filters;
  // Optional: the other poses that would have given every reading so far, until there are none.
  std::function<std::vector<Pose>(const Pose& truth)> look_alikes;
};

// At least one for each of Scenarios().
std::vector<Experiment> ExperimentsOn(const Scenario& scenario);

// Without session and map.
v1::ResetRequest ResetFor(const Experiment& experiment, const v1::Options& options, uint64_t seed);

// Acts the script out, until `on_update` fails.
absl::Status Play(const Experiment& experiment, uint64_t seed,
                  absl::FunctionRef<absl::Status(const Robot&, const Observation&)> on_update);

}  // namespace fleetloc::sim
