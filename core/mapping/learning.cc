#include "core/mapping/learning.h"

#include <set>
#include <utility>
#include <vector>

#include "core/map/obstacles.h"

namespace fleetloc {
namespace {

// What is joined up over a greater length is part of the building.
constexpr double kLargestGoodsM = 8;
// Goods that stand this near to ones that have changed may have crept, too little to be noticed.
constexpr double kNeighbourhoodM = 4;
// The steps in which that distance is measured.
constexpr double kSquareM = 0.5;

using Square = std::pair<int, int>;

Square SquareOf(const CellPosition& cell, const GridLayout& layout) {
  return {cell.column * layout.resolution_m / kSquareM, cell.row * layout.resolution_m / kSquareM};
}

std::set<Square> NeighbourhoodOf(const std::set<Square>& squares) {
  constexpr int kRadius = kNeighbourhoodM / kSquareM;
  std::set<Square> neighbourhood;
  for (const auto& [column, row] : squares) {
    for (int up = -kRadius; up <= kRadius; ++up) {
      for (int right = -kRadius; right <= kRadius; ++right) {
        if (right * right + up * up > kRadius * kRadius) continue;
        neighbourhood.emplace(column + right, row + up);
      }
    }
  }
  return neighbourhood;
}

void SuspectGoodsIn(const std::set<Square>& squares, Draft& draft) {
  const Cells goods = FindSmallObstacles(draft.grid, kLargestGoodsM);
  std::vector<bool> is_goods(draft.grid.cells.size());
  for (const CellPosition& cell : goods) is_goods[draft.IndexOf(cell)] = true;
  const auto is_building = [&](const CellPosition& cell) {
    return draft.IsWallAt(cell) && !is_goods[draft.IndexOf(cell)];
  };
  for (const CellPosition& centre : goods) {
    if (!squares.contains(SquareOf(centre, draft.grid.layout))) continue;
    // With room to be redrawn in.
    draft.ForEachWithin(2 * draft.near(), centre, [&](const CellPosition& cell) {
      if (draft.IsSuspectAt(cell) || draft.AnyWithin(draft.near(), cell, is_building)) return;
      draft.RaiseMovability(cell, kNearAChange);
    });
  }
}

}  // namespace

void LearnMovability(const Cells& gone, const Cells& found, Draft& draft) {
  struct Change {
    CellPosition cell;
    uint8_t movability = 0;
    bool loosens_walls = false;
  };
  // All are judged by the movability as it was.
  std::vector<Change> changes;
  const auto add = [&](const CellPosition& cell, bool loosens_walls) {
    changes.push_back({cell, draft.IsLooseAt(cell) ? kWhollyMovable : kChangedOnce, loosens_walls});
  };
  for (const CellPosition& cell : gone) add(cell, true);
  for (const CellPosition& cell : found) {
    // What is put down beside a wall says nothing against that wall.
    if (draft.At(cell) == Cell::kFree || draft.IsLooseAt(cell)) add(cell, false);
    draft.RaiseMovability(cell, kDiscovered);
  }

  std::set<Square> squares;
  for (const Change& change : changes) {
    draft.ForEachWithin(2 * draft.near(), change.cell, [&](const CellPosition& cell) {
      if (draft.IsWallAt(cell) && !change.loosens_walls) return;
      draft.RaiseMovability(cell, change.movability);
    });
    squares.insert(SquareOf(change.cell, draft.grid.layout));
  }
  if (!squares.empty()) SuspectGoodsIn(NeighbourhoodOf(squares), draft);
}

}  // namespace fleetloc
