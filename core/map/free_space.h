#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/base/random.h"
#include "core/geometry/region.h"
#include "core/map/occupancy_grid.h"

namespace fleetloc {

// The places where a robot can stand, to draw poses from.
class FreeSpace {
 public:
  // All of `bounds`, for a map without walls.
  explicit FreeSpace(const Region& bounds) : bounds_(bounds) {}
  // The free cells. `grid` must outlive this.
  explicit FreeSpace(const OccupancyGrid& grid);

  bool empty() const { return grid_ != nullptr && runs_.empty(); }
  // Holds the whole map, free or not.
  const Region& bounds() const { return bounds_; }
  double AreaM2() const;
  size_t MemoryBytes() const { return runs_.size() * sizeof(Run); }

  // Uniform over the free space, or over its part in `region`. A region with next to no free space
  // is taken at its word and sampled whole.
  Pose Sample(Random& random, const std::optional<Region>& region = std::nullopt) const;

 private:
  // Free cells side by side in one row.
  struct Run {
    int column = 0;
    int row = 0;
    uint32_t cells_before = 0;
  };

  Region bounds_;
  const OccupancyGrid* grid_ = nullptr;
  std::vector<Run> runs_;
  uint32_t cell_count_ = 0;
};

}  // namespace fleetloc
