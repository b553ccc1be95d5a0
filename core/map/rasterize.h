#pragma once

#include <cstddef>

#include "absl/functional/function_ref.h"
#include "core/map/floor_plan.h"
#include "core/map/occupancy_grid.h"

namespace fleetloc {

// Visits the cells whose centres lie inside the polygon, by their indices, a run of a row at a
// time.
void ForEachRunInside(const Polygon& polygon, const GridLayout& layout,
                      absl::FunctionRef<void(size_t first, size_t count)> visit);

// The plan as a mapping run would draw it: the cells that a wall passes through are occupied, the
// free space is free, and what lies behind walls is unknown. The grid has a margin of a few cells,
// and its cell centres lie on multiples of `resolution_m`.
OccupancyGrid Rasterize(const FloorPlan& plan, double resolution_m);

}  // namespace fleetloc
