#pragma once

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "fleetloc/v1/map.pb.h"

namespace fleetloc::formats {

// What a cell shows, or how it came to. A faint wall counts as a wall.
enum class CellChange : uint8_t {
  kUnknown,
  kFloor,
  kWall,
  kAppeared,
  kVanished,
  kDiscoveredFloor,
  kDiscoveredWall,
};

// A CellChange for each cell of `after`, in the same order. The grids may differ in extent, but
// their cells must coincide.
absl::StatusOr<std::string> CompareGrids(const v1::OccupancyGrid& before,
                                         const v1::OccupancyGrid& after);

}  // namespace fleetloc::formats
