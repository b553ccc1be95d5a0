#include "core/map/rasterize.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

namespace fleetloc {
namespace {

constexpr int kRasterMarginCells = 4;

// In cells, so that cell (column, row) has its centre at (column, row).
Wall InCells(const Wall& wall, const GridLayout& layout) {
  const Point first = layout.CellCentre(0, 0);
  Wall in_cells;
  std::ranges::transform(wall, in_cells.begin(), [&](const Point& end) {
    return Pose{.yaw_rad = -layout.map_from_grid.yaw_rad} *
           Point{(end.x_m - first.x_m) / layout.resolution_m,
                 (end.y_m - first.y_m) / layout.resolution_m};
  });
  if (in_cells[0].y_m > in_cells[1].y_m) std::swap(in_cells[0], in_cells[1]);
  return in_cells;
}

// `wall` must rise. A height beyond its ends gives the nearer end.
double ColumnAt(const Wall& wall, double row) {
  const auto& [low, high] = wall;
  if (row <= low.y_m) return low.x_m;
  if (row >= high.y_m) return high.x_m;
  return low.x_m + (row - low.y_m) / (high.y_m - low.y_m) * (high.x_m - low.x_m);
}

// Rounds up, into [0, limit].
int CeilWithin(double value, int limit) {
  return static_cast<int>(std::clamp<double>(std::ceil(value), 0, limit));
}

void FillPolygon(const Polygon& polygon, Cell value, OccupancyGrid& grid) {
  ForEachRunInside(polygon, grid.layout, [&](size_t first, size_t count) {
    std::fill_n(grid.cells.begin() + first, count, value);
  });
}

bool TouchesFreeSpace(const OccupancyGrid& grid, int column, int row) {
  for (int i = 0; i < 9; ++i) {
    if (grid.At(column - 1 + i % 3, row - 1 + i / 3) == Cell::kFree) return true;
  }
  return false;
}

// Where blocks overlap, some walls lie inside others. No lidar sees those, so they stay unknown.
std::vector<size_t> VisibleWallCells(const FloorPlan& plan, const OccupancyGrid& grid) {
  const GridLayout& layout = grid.layout;
  std::vector<size_t> cells;
  ForEachWall(plan, [&](const Wall& in_map) {
    const Wall wall = InCells(in_map, layout);
    const int end_row = CeilWithin(wall[1].y_m + 0.5, layout.height);
    for (int row = CeilWithin(wall[0].y_m - 0.5, layout.height); row < end_row; ++row) {
      const double enters = ColumnAt(wall, row - 0.5);
      const double leaves = row + 0.5 >= wall[1].y_m ? wall[1].x_m : ColumnAt(wall, row + 0.5);
      const int end_column = CeilWithin(std::max(enters, leaves) + 0.5, layout.width);
      for (int column = CeilWithin(std::min(enters, leaves) - 0.5, layout.width);
           column < end_column; ++column) {
        if (TouchesFreeSpace(grid, column, row)) cells.push_back(layout.Index(column, row));
      }
    }
  });
  return cells;
}

}  // namespace

void ForEachRunInside(const Polygon& polygon, const GridLayout& layout,
                      absl::FunctionRef<void(size_t first, size_t count)> visit) {
  std::vector<std::pair<int, int>> crossings;
  ForEachWall(polygon, [&](const Wall& in_map) {
    const Wall wall = InCells(in_map, layout);
    const int end_row = CeilWithin(wall[1].y_m, layout.height);
    for (int row = CeilWithin(wall[0].y_m, layout.height); row < end_row; ++row) {
      crossings.emplace_back(row, CeilWithin(ColumnAt(wall, row), layout.width));
    }
  });
  std::ranges::sort(crossings);
  for (size_t i = 0; i + 1 < crossings.size(); i += 2) {
    const auto [row, column] = crossings[i];
    visit(layout.Index(column, row), crossings[i + 1].second - column);
  }
}

OccupancyGrid Rasterize(const FloorPlan& plan, double resolution_m) {
  const Region box = BoundingBox(plan.boundary);
  const double first_column = std::floor(box.min.x_m / resolution_m) - kRasterMarginCells;
  const double first_row = std::floor(box.min.y_m / resolution_m) - kRasterMarginCells;
  const auto count = [&](double first, double max_m) {
    return static_cast<int>(std::ceil(max_m / resolution_m) - first) + kRasterMarginCells + 1;
  };
  OccupancyGrid grid{.layout = {.width = count(first_column, box.max.x_m),
                                .height = count(first_row, box.max.y_m),
                                .resolution_m = resolution_m,
                                .map_from_grid = {(first_column - 0.5) * resolution_m,
                                                  (first_row - 0.5) * resolution_m, 0}}};
  grid.cells.assign(grid.layout.cell_count(), Cell::kUnknown);
  FillPolygon(plan.boundary, Cell::kFree, grid);
  for (const Polygon& block : plan.blocks) FillPolygon(block, Cell::kUnknown, grid);
  for (const size_t cell : VisibleWallCells(plan, grid)) grid.cells[cell] = Cell::kOccupied;
  return grid;
}

}  // namespace fleetloc
