#include "core/map/obstacles.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <utility>

namespace fleetloc {
namespace {

constexpr double kLargestSpeckM = 0.5;
constexpr double kThickestWallM = 0.3;

// Marks the occupied cells that are joined to `start`, corners included, as seen. Appends them to
// `specks` if they make one.
void FloodObstacle(const OccupancyGrid& grid, const CellPosition& start, std::vector<bool>& seen,
                   std::vector<CellPosition>& specks) {
  const double largest_cells = kLargestSpeckM / grid.layout.resolution_m;
  const size_t earlier = specks.size();
  CellPosition low = start;
  CellPosition high = start;
  bool small = true;
  seen[grid.layout.Index(start.column, start.row)] = true;
  for (std::vector<CellPosition> open = {start}; !open.empty();) {
    const CellPosition cell = open.back();
    open.pop_back();
    low = {std::min(low.column, cell.column), std::min(low.row, cell.row)};
    high = {std::max(high.column, cell.column), std::max(high.row, cell.row)};
    small = std::max(high.column - low.column, high.row - low.row) + 1 < largest_cells;
    if (small) specks.push_back(cell);
    for (int row = cell.row - 1; row <= cell.row + 1; ++row) {
      for (int column = cell.column - 1; column <= cell.column + 1; ++column) {
        if (grid.At(column, row) != Cell::kOccupied || seen[grid.layout.Index(column, row)])
          continue;
        seen[grid.layout.Index(column, row)] = true;
        open.push_back({column, row});
      }
    }
  }
  if (!small) specks.resize(earlier);
}

template <typename Visit>
void ForEachOccupied(const OccupancyGrid& grid, const Visit& visit) {
  for (int row = 0; row < grid.layout.height; ++row) {
    const Cell* const first = &grid.cells[grid.layout.Index(0, row)];
    const Cell* const last = first + grid.layout.width;
    for (const Cell* cell = first;; ++cell) {
      cell = static_cast<const Cell*>(
          std::memchr(cell, static_cast<int>(Cell::kOccupied), last - cell));
      if (cell == nullptr) break;
      visit(CellPosition{static_cast<int>(cell - first), row});
    }
  }
}

bool IsSurveyed(const OccupancyGrid& grid, std::span<const uint8_t> movability,
                const CellPosition& cell) {
  return movability.empty() || movability[grid.layout.Index(cell.column, cell.row)] == 0;
}

bool IsBuried(const OccupancyGrid& grid, const CellPosition& cell, int depth) {
  const auto occupied = [&](int right, int up) {
    return grid.At(cell.column + right, cell.row + up) == Cell::kOccupied;
  };

  bool deep = false;
  for (const int right : {-1, 1}) {
    for (const int up : {-1, 1}) {
      if (!occupied(right, 0) || !occupied(0, up) || !occupied(right, up)) return false;
      deep = deep ||
             (occupied(right * depth, 0) && occupied(0, up * depth) &&
              occupied(right * depth, up * depth) && occupied(right * depth / 2, up * depth / 2));
    }
  }
  return deep;
}

}  // namespace

std::vector<CellPosition> FindSpecks(const OccupancyGrid& grid) {
  std::vector<CellPosition> specks;
  std::vector<bool> seen(grid.cells.size());
  ForEachOccupied(grid, [&](const CellPosition& cell) {
    if (!seen[grid.layout.Index(cell.column, cell.row)]) FloodObstacle(grid, cell, seen, specks);
  });
  return specks;
}

std::optional<OccupancyGrid> WithFaintWalls(const OccupancyGrid& grid) {
  if (std::memchr(grid.cells.data(), static_cast<int>(Cell::kFaintWall), grid.cells.size()) ==
      nullptr)
    return std::nullopt;
  OccupancyGrid mended = grid;
  std::ranges::replace(mended.cells, Cell::kFaintWall, Cell::kOccupied);
  return mended;
}

std::optional<OccupancyGrid> Unsmeared(const OccupancyGrid& grid,
                                       std::span<const uint8_t> movability) {
  // Good mapping runs leave a fifth to two thirds of a wall's outer cells next to an inner one.
  constexpr double kLeastSmearedShare = 0.85;
  constexpr CellPosition kSides[] = {{1, 0}, {-1, 0}, {0, 1}, {0, -1}};
  const auto any_side = [&](const CellPosition& cell, const auto& holds) {
    return std::ranges::any_of(kSides, [&](const CellPosition& side) {
      return holds(CellPosition{cell.column + side.column, cell.row + side.row});
    });
  };
  const auto is = [&](Cell kind) {
    return
        [&grid, kind](const CellPosition& cell) { return grid.At(cell.column, cell.row) == kind; };
  };
  const auto is_inner = [&](const CellPosition& cell) {
    return is(Cell::kOccupied)(cell) && !any_side(cell, std::not_fn(is(Cell::kOccupied)));
  };
  size_t outer_count = 0;
  size_t skin_count = 0;
  std::vector<CellPosition> skin;
  ForEachOccupied(grid, [&](const CellPosition& cell) {
    if (is_inner(cell)) return;
    const bool is_skin = any_side(cell, is_inner);
    if (is_skin) skin.push_back(cell);
    if (!IsSurveyed(grid, movability, cell)) return;
    ++outer_count;
    skin_count += is_skin;
  });
  if (skin_count <= kLeastSmearedShare * outer_count) return std::nullopt;
  OccupancyGrid peeled = grid;
  for (const CellPosition& cell : skin) {
    peeled.cells[grid.layout.Index(cell.column, cell.row)] =
        any_side(cell, is(Cell::kFree)) ? Cell::kFree : Cell::kUnknown;
  }
  return peeled;
}

bool IsDrawn(const OccupancyGrid& grid, std::span<const uint8_t> movability) {
  // Mapping runs leave 2 or 3 in a hundred, and rasterized lines fewer than 1 in a thousand.
  constexpr double kMostNotchesPerFace = 0.004;
  size_t faces = 0;
  size_t notches = 0;
  ForEachOccupied(grid, [&](const CellPosition& cell) {
    if (!IsSurveyed(grid, movability, cell)) return;
    const auto at = [&](int right, int up) { return grid.At(cell.column + right, cell.row + up); };
    for (const auto& [right, up] : {std::pair{1, 0}, {-1, 0}, {0, 1}, {0, -1}}) {
      if (at(right, up) == Cell::kOccupied) continue;
      ++faces;
      notches += at(right + up, up + right) == Cell::kOccupied &&
                 at(right - up, up - right) == Cell::kOccupied &&
                 at(2 * right, 2 * up) == Cell::kFree;
    }
  });
  return notches < kMostNotchesPerFace * faces;
}

std::optional<OccupancyGrid> Hollowed(const OccupancyGrid& grid, bool drawn) {
  const int depth = drawn ? 1 : std::max(4.0, kThickestWallM / grid.layout.resolution_m);
  std::optional<OccupancyGrid> hollowed;
  ForEachOccupied(grid, [&](const CellPosition& cell) {
    if (!IsBuried(grid, cell, depth)) return;
    if (!hollowed) hollowed = grid;
    hollowed->cells[grid.layout.Index(cell.column, cell.row)] = Cell::kUnknown;
  });
  return hollowed;
}

}  // namespace fleetloc
