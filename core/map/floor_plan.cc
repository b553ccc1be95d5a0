#include "core/map/floor_plan.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace fleetloc {
namespace {

constexpr int kRasterMarginCells = 4;

template <typename Visit>
void ForEachWall(const Polygon& polygon, Visit visit) {
  for (size_t i = 0; i < polygon.size(); ++i) {
    visit(Wall{polygon[i == 0 ? polygon.size() - 1 : i - 1], polygon[i]});
  }
}

template <typename Visit>
void ForEachWall(const FloorPlan& plan, Visit visit) {
  ForEachWall(plan.boundary, visit);
  for (const Polygon& block : plan.blocks) ForEachWall(block, visit);
}

// The distance along a ray to `wall`, if that is less than `range_m`; else `range_m`.
double ShortenedBy(const Wall& wall, const Point& start, const Point& direction, double range_m) {
  const Point a{wall[0].x_m - start.x_m, wall[0].y_m - start.y_m};
  const Point b{wall[1].x_m - start.x_m, wall[1].y_m - start.y_m};
  // Two walls get the same side for the corner that they share, so no ray slips between them.
  const double a_left_m = direction.x_m * a.y_m - direction.y_m * a.x_m;
  const double b_left_m = direction.x_m * b.y_m - direction.y_m * b.x_m;
  if (a_left_m * b_left_m > 0 || a_left_m == b_left_m) return range_m;
  const double along_m = (a.x_m * b.y_m - a.y_m * b.x_m) / (b_left_m - a_left_m);
  return along_m >= 0 ? std::min(along_m, range_m) : range_m;
}

// In cells, so that cell (column, row) has its centre at (column, row).
Wall InCells(const Wall& wall, const GridLayout& layout) {
  const Point first = layout.CellCentre(0, 0);
  Wall in_cells;
  std::ranges::transform(wall, in_cells.begin(), [&](const Point& end) {
    return Point{(end.x_m - first.x_m) / layout.resolution_m,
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

// Sets the cells whose centres lie inside `polygon`.
void FillPolygon(const Polygon& polygon, Cell value, OccupancyGrid& grid) {
  const GridLayout& layout = grid.layout;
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
    std::fill_n(grid.cells.begin() + layout.Index(column, row), crossings[i + 1].second - column,
                value);
  }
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

std::vector<Wall> WallsOf(const FloorPlan& plan) {
  std::vector<Wall> walls;
  ForEachWall(plan, [&](const Wall& wall) { walls.push_back(wall); });
  return walls;
}

}  // namespace

bool IsFree(const FloorPlan& plan, const Point& point) {
  return Contains(plan.boundary, point) &&
         std::ranges::none_of(plan.blocks,
                              [&](const Polygon& block) { return Contains(block, point); });
}

double CastRay(const FloorPlan& plan, const Pose& start, double max_range_m) {
  const Point direction{std::cos(start.yaw_rad), std::sin(start.yaw_rad)};
  double range_m = max_range_m;
  ForEachWall(plan, [&](const Wall& wall) {
    range_m = ShortenedBy(wall, start.position(), direction, range_m);
  });
  return range_m;
}

IndexedFloorPlan::IndexedFloorPlan(const FloorPlan& plan)
    : boundary_(plan.boundary),
      blocks_(plan.blocks),
      walls_(WallsOf(plan)),
      wall_tree_(BoxTree::Around(walls_)) {}

bool IndexedFloorPlan::IsFree(const Point& point) const {
  return Contains(boundary_, point) && !blocks_.Contains(point);
}

double IndexedFloorPlan::CastRay(const Pose& start, double max_range_m) const {
  return CastRay(start.position(), {std::cos(start.yaw_rad), std::sin(start.yaw_rad)}, max_range_m);
}

double IndexedFloorPlan::CastRay(const Point& start, const Point& direction,
                                 double max_range_m) const {
  // Keeps a wall on its box's edge from being lost to rounding.
  constexpr double kSlackM = 1e-6;
  // So few walls are quicker to try than to look up.
  constexpr size_t kFewWalls = 24;
  double range_m = max_range_m;
  if (walls_.size() <= kFewWalls) {
    for (const Wall& wall : walls_) range_m = ShortenedBy(wall, start, direction, range_m);
    return range_m;
  }
  wall_tree_.Query(
      start,
      [&](const Point& min, const Point& max) {
        // Separating axes: x, y and the ray's normal.
        const Point half{(max.x_m - min.x_m) / 2 + kSlackM, (max.y_m - min.y_m) / 2 + kSlackM};
        const Point reach{direction.x_m * range_m / 2, direction.y_m * range_m / 2};
        const Point gap{(min.x_m + max.x_m) / 2 - start.x_m - reach.x_m,
                        (min.y_m + max.y_m) / 2 - start.y_m - reach.y_m};
        return std::abs(gap.x_m) <= half.x_m + std::abs(reach.x_m) &&
               std::abs(gap.y_m) <= half.y_m + std::abs(reach.y_m) &&
               std::abs(direction.x_m * gap.y_m - direction.y_m * gap.x_m) <=
                   half.x_m * std::abs(direction.y_m) + half.y_m * std::abs(direction.x_m);
      },
      [&](uint32_t i) { range_m = ShortenedBy(walls_[i], start, direction, range_m); });
  return range_m;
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
