#include "core/mapping/draft.h"

namespace fleetloc {

Cells Draft::Where(absl::FunctionRef<bool(const CellPosition&)> holds) const {
  Cells cells;
  for (const CellPosition& corner : tiles) {
    for (int i = 0; i < kTileCells; ++i) {
      const CellPosition cell{corner.column + i % kTileSide, corner.row + i / kTileSide};
      if (grid.layout.Contains(cell.column, cell.row) && may_change[IndexOf(cell)] && holds(cell)) {
        cells.push_back(cell);
      }
    }
  }
  return cells;
}

Cells Draft::InGroups(
    const Cells& cells,
    absl::FunctionRef<bool(std::span<const CellPosition>)> is_worth_keeping) const {
  std::vector<bool> waiting(grid.cells.size());
  for (const CellPosition& cell : cells) waiting[IndexOf(cell)] = true;
  Cells kept;
  const auto take = [&](const CellPosition& cell) {
    if (!waiting[IndexOf(cell)]) return;
    waiting[IndexOf(cell)] = false;
    kept.push_back(cell);
  };
  for (const CellPosition& start : cells) {
    const size_t earlier = kept.size();
    take(start);
    for (size_t i = earlier; i < kept.size(); ++i) ForEachWithin(near(), kept[i], take);
    if (!is_worth_keeping(std::span(kept).subspan(earlier))) kept.resize(earlier);
  }
  return kept;
}

Cells Draft::InGroups(const Cells& cells, size_t least_size) const {
  return InGroups(cells,
                  [&](std::span<const CellPosition> group) { return group.size() >= least_size; });
}

void Draft::Draw(const Cells& cells, Cell value) {
  for (const CellPosition& cell : cells) grid.cells[IndexOf(cell)] = value;
}

void Draft::RaiseMovability(const CellPosition& cell, uint8_t value) {
  uint8_t& present = movability[IndexOf(cell)];
  if (may_change[IndexOf(cell)]) present = std::max(present, value);
}

}  // namespace fleetloc
