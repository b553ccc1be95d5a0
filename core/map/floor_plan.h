#pragma once

#include <vector>

#include "core/geometry/polygon.h"
#include "core/map/occupancy_grid.h"

namespace fleetloc {

// Walls as exact lines. The free space is inside the boundary and outside every block.
struct FloorPlan {
  Polygon boundary;
  std::vector<Polygon> blocks;
};

bool IsFree(const FloorPlan& plan, const Point& point);

// The distance from `start`'s position along its heading to the first wall, or `max_range_m`.
double CastRay(const FloorPlan& plan, const Pose& start, double max_range_m);

// The plan as a mapping run would draw it: the cells that a wall passes through are occupied, the
// free space is free, and what lies behind walls is unknown. The grid has a margin of a few cells,
// and its cell centres lie on multiples of `resolution_m`.
OccupancyGrid Rasterize(const FloorPlan& plan, double resolution_m);

}  // namespace fleetloc
