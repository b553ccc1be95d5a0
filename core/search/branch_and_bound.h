#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "core/base/executor.h"
#include "core/geometry/region.h"
#include "core/search/search_grid.h"
#include "core/sensor/view.h"

namespace fleetloc {

struct SearchLimits {
  std::optional<Region> region;
  // Shares of the worst possible cost, that of a scan whose every point misses. A pose is returned
  // if its cost is at most `max_miss`, and at most `margin` above the best.
  double max_miss = 1;
  double margin = 0;
  // The most boxes of poses that are split at each level; the worst are dropped. It bounds the work
  // without a clock, so the same scan always gives the same poses.
  size_t budget = 0;
  size_t max_poses = 0;
  // If it is interrupted, the search ends early, with poses that mean nothing.
  const Executor& executor = SerialExecutor();
};

// The most that a search with this budget holds at once.
size_t SearchBytes(size_t budget);

// The poses at which the samples' ends lie on walls, best first and at least half a metre or 20
// degrees apart, each good to about a search cell. Only end points are scored.
std::vector<Pose> FindPoses(const SearchGrid& grid, std::span<const Sample> samples,
                            const SearchLimits& limits);

}  // namespace fleetloc
