#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/map/movability.h"
#include "core/mapping/cell_evidence.h"

namespace fleetloc {

using Cells = std::vector<CellPosition>;

// A map's grid while it is being mended, with what robots have seen of each cell.
struct Draft {
  struct Seen {
    Verdict verdict : 2 = Verdict::kNone;
    uint8_t hits : 6 = 0;
  };

  // See Lattice::tolerance_cells.
  int near() const { return lattice.tolerance_cells(); }
  size_t IndexOf(const CellPosition& cell) const {
    return grid.layout.Index(cell.column, cell.row);
  }

  // These take any cell.
  Cell At(const CellPosition& cell) const { return grid.At(cell.column, cell.row); }
  bool IsWallAt(const CellPosition& cell) const { return IsWall(At(cell)); }
  bool IsUnknownAt(const CellPosition& cell) const {
    return At(cell) != Cell::kFree && !IsWallAt(cell);
  }

  // These take one of the grid.
  bool IsLooseAt(const CellPosition& cell) const { return IsLoose(movability[IndexOf(cell)]); }
  bool IsSuspectAt(const CellPosition& cell) const { return IsSuspect(movability[IndexOf(cell)]); }
  int HitsAt(const CellPosition& cell) const { return seen[IndexOf(cell)].hits; }
  bool SeenAs(const CellPosition& cell, Verdict verdict) const {
    return seen[IndexOf(cell)].verdict == verdict;
  }

  // Over a square around `centre`, as far as it is on the grid.
  bool AnyWithin(int radius, CellPosition centre, const auto& holds) const {
    const int last_row = std::min(centre.row + radius, grid.layout.height - 1);
    const int last_column = std::min(centre.column + radius, grid.layout.width - 1);
    for (int row = std::max(centre.row - radius, 0); row <= last_row; ++row) {
      for (int column = std::max(centre.column - radius, 0); column <= last_column; ++column) {
        if (holds(CellPosition{column, row})) return true;
      }
    }
    return false;
  }
  void ForEachWithin(int radius, CellPosition centre, const auto& visit) const {
    AnyWithin(radius, centre, [&](const CellPosition& cell) {
      visit(cell);
      return false;
    });
  }

  // Among the cells that have evidence and may change.
  Cells Where(absl::FunctionRef<bool(const CellPosition&)> holds) const;
  // Those of `cells` whose group of joined ones is worth keeping, or large enough.
  Cells InGroups(const Cells& cells,
                 absl::FunctionRef<bool(std::span<const CellPosition>)> is_worth_keeping) const;
  Cells InGroups(const Cells& cells, size_t least_size) const;

  void Draw(const Cells& cells, Cell value);
  // Unless it is higher already, or the cell may not change.
  void RaiseMovability(const CellPosition& cell, uint8_t value);

  Lattice lattice;
  OccupancyGrid grid;
  // One for each cell of the grid.
  std::vector<uint8_t> movability;
  std::vector<Seen> seen;
  std::vector<bool> may_change;
  // The lower left cells of the tiles that have evidence. They may lie partly off the grid.
  Cells tiles;
};

}  // namespace fleetloc
