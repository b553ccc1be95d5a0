#pragma once

#include <algorithm>
#include <cmath>

#include "core/map/occupancy_grid.h"

// The plainest way to compute what the kernels compute.
namespace fleetloc {

inline int SquaredCellsToObstacle(const OccupancyGrid& grid, int column, int row) {
  int least = 1 << 30;
  for (int j = 0; j < grid.layout.height; ++j) {
    for (int i = 0; i < grid.layout.width; ++i) {
      if (grid.cells[grid.layout.Index(i, j)] != Cell::kOccupied) continue;
      least = std::min(least, (i - column) * (i - column) + (j - row) * (j - row));
    }
  }
  return least;
}

// Clips the ray against every occupied cell.
inline double RangeToObstacle(const OccupancyGrid& grid, const Pose& start, double max_range_m) {
  const Pose ray = Between(grid.layout.map_from_grid, start);
  const double side_m = grid.layout.resolution_m;
  const double cos = std::cos(ray.yaw_rad);
  const double sin = std::sin(ray.yaw_rad);
  double range_m = max_range_m;
  for (int j = 0; j < grid.layout.height; ++j) {
    for (int i = 0; i < grid.layout.width; ++i) {
      if (grid.cells[grid.layout.Index(i, j)] != Cell::kOccupied) continue;
      const auto [x_in, x_out] =
          std::minmax({(i * side_m - ray.x_m) / cos, ((i + 1) * side_m - ray.x_m) / cos});
      const auto [y_in, y_out] =
          std::minmax({(j * side_m - ray.y_m) / sin, ((j + 1) * side_m - ray.y_m) / sin});
      const double enter_m = std::max({x_in, y_in, 0.0});
      if (enter_m < std::min(x_out, y_out)) range_m = std::min(range_m, enter_m);
    }
  }
  return range_m;
}

}  // namespace fleetloc
