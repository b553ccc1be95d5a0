#pragma once

#include <algorithm>
#include <cmath>
#include <compare>
#include <cstdint>
#include <string>

#include "core/map/occupancy_grid.h"

namespace fleetloc {

// Evidence is kept in tiles of cells, and stored in blocks of tiles.
inline constexpr int kTileSide = 16;
inline constexpr int kTileCells = kTileSide * kTileSide;
inline constexpr int kBlockSideTiles = 8;

struct LatticeCell {
  int64_t column = 0;
  int64_t row = 0;
};

struct BlockKey {
  auto operator<=>(const BlockKey&) const = default;

  // The lower left cell of a tile. Tiles, and their cells, are numbered row by row.
  LatticeCell CornerOf(int tile) const {
    return {(column * kBlockSideTiles + tile % kBlockSideTiles) * kTileSide,
            (row * kBlockSideTiles + tile / kBlockSideTiles) * kTileSide};
  }

  int64_t row = 0;
  int64_t column = 0;
};

// The cells of a grid, carried on without end. They keep their numbers when the grid grows.
class Lattice {
 public:
  explicit Lattice(const GridLayout& layout);

  // A short text that is the same for all grids whose cells coincide. Evidence holds only on the
  // lattice that it was gathered on.
  std::string Id() const;

  const GridLayout& layout() const { return layout_; }
  // The grid's cell (0, 0).
  const LatticeCell& first() const { return first_; }
  // A cell's number is the whole part of these coordinates.
  Point InCells(const Point& in_map) const;

  // About 5 cm, which is how well a pose places a return.
  int tolerance_cells() const { return std::max<int>(1, std::lround(0.05 / layout_.resolution_m)); }
  // On finer cells than that, a return counts for those within this many, or few would get two.
  int blur_cells() const { return tolerance_cells() - 1; }
  // A surface that is seen within this many cells of a wall is that wall.
  int match_cells() const { return tolerance_cells() + blur_cells(); }

 private:
  GridLayout layout_;
  // The grid's origin, in cells from the map frame's.
  Point origin_;
  LatticeCell first_;
};

}  // namespace fleetloc
