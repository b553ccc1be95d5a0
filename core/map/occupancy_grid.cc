#include "core/map/occupancy_grid.h"

#include <cmath>

namespace fleetloc {

Cell OccupancyGrid::At(const Point& in_map) const {
  const Point in_grid = Inverse(layout.map_from_grid) * in_map;
  const double column = std::floor(in_grid.x_m / layout.resolution_m);
  const double row = std::floor(in_grid.y_m / layout.resolution_m);
  // Compared as doubles, since a far point would overflow an int.
  if (!(column >= 0 && column < layout.width && row >= 0 && row < layout.height)) {
    return Cell::kUnknown;
  }
  return At(static_cast<int>(column), static_cast<int>(row));
}

}  // namespace fleetloc
