#pragma once

#include <cstddef>
#include <optional>

#include "core/localizer/localizer.h"
#include "core/mapping/pass.h"

namespace fleetloc {

// Keeps those of one robot's scans that are fit to be evidence of what stands on the floor.
class Witness {
 public:
  // The most that it holds, and that a pass takes.
  static constexpr size_t kMaxBytes = 64 << 10;

  // Call it after each update, once any search is done. Returns a pass when one is complete.
  std::optional<Pass> Observe(const Localizer& localizer);

  // Returns the pass so far, if there is one, as when the robot has stopped sending.
  std::optional<Pass> Finish();

 private:
  Pass pass_;
};

}  // namespace fleetloc
