#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/localizer/estimate.h"
#include "fleetloc/v1/localization.pb.h"

namespace fleetloc::server {

// A session at one instant. Its watchers share one, and each makes its own message of it.
struct Snapshot {
  // Rises with every change of the session.
  uint64_t version = 0;
  uint64_t epoch = 0;
  uint64_t sequence = 0;
  // The summary's.
  std::string map;
  // As the reset named them.
  std::vector<std::string> floors;
  Belief belief;
  // Only if a watcher asked for it.
  std::optional<std::vector<ClassifiedBeam>> scan;
};

// The most that describing it holds at once, with the snapshot and the message.
int64_t BytesToDescribe(const Snapshot& snapshot, const v1::GetBeliefRequest& request);

v1::Belief DescribeBelief(const Snapshot& snapshot, const v1::GetBeliefRequest& request);

}  // namespace fleetloc::server
