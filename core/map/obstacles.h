#pragma once

#include <optional>
#include <vector>

#include "core/map/occupancy_grid.h"

namespace fleetloc {

struct CellPosition {
  int column = 0;
  int row = 0;
};

// The cells of the obstacles that are under half a metre across. Linear in the cell count.
std::vector<CellPosition> FindSpecks(const OccupancyGrid& grid);

// The grid with the inside of its solid blocks unknown, as a mapping run would leave it, or nothing
// if it has none. An end point inside a block then has a surface to be drawn back to. Walls under
// 0.3 m stay whole: a mapping run draws those that thick, with the true surface inside.
std::optional<OccupancyGrid> Hollowed(const OccupancyGrid& grid);

}  // namespace fleetloc
