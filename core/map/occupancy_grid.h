#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/geometry/pose.h"

namespace fleetloc {

// The values are those of nav_msgs/OccupancyGrid. Any other value is unknown too. So is a faint
// wall, except that scans are matched against it.
enum class Cell : uint8_t { kFree = 0, kFaintWall = 99, kOccupied = 100, kUnknown = 255 };

constexpr bool IsWall(Cell cell) { return cell == Cell::kOccupied || cell == Cell::kFaintWall; }

struct CellPosition {
  int column = 0;
  int row = 0;
};

// Where a grid lies in the map frame.
struct GridLayout {
  // Kernels address cells with 32 bits, margins included.
  static constexpr int kMaxSideCells = 100'000;
  static constexpr size_t kMaxCells = 500'000'000;

  int width = 0;
  int height = 0;
  double resolution_m = 0;
  // The outer lower-left corner of cell (0, 0).
  Pose map_from_grid;

  size_t cell_count() const { return static_cast<size_t>(width) * height; }
  bool Contains(int column, int row) const {
    return column >= 0 && column < width && row >= 0 && row < height;
  }
  size_t Index(int column, int row) const { return static_cast<size_t>(row) * width + column; }
  Point CellCentre(int column, int row) const {
    return map_from_grid * Point{(column + 0.5) * resolution_m, (row + 0.5) * resolution_m};
  }
};

struct OccupancyGrid {
  GridLayout layout;
  // Row by row from the lowest y.
  std::vector<Cell> cells;

  // Unknown off the grid.
  Cell At(int column, int row) const {
    return layout.Contains(column, row) ? cells[layout.Index(column, row)] : Cell::kUnknown;
  }
  Cell At(const Point& in_map) const;
};

}  // namespace fleetloc
