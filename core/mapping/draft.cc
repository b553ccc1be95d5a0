#include "core/mapping/draft.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "core/map/movability.h"

namespace fleetloc {
namespace {

using Cells = std::vector<CellPosition>;

// A smaller change is noise, or a leg.
constexpr double kShortestChangeM = 0.2;
constexpr double kLeastDiscoveredM2 = 1;
// Goods that stand this near to ones that have changed may have crept, too little to be noticed.
constexpr double kNeighbourhoodM = 1.2;
// A cell becomes part of a surface with this share of the hits of the strongest cell beside it, and
// stays so down to the second share. The gap keeps noise from redrawing a wall.
constexpr double kRidgeShare = 0.5;
constexpr double kFlankShare = 0.25;

class Mender {
 public:
  explicit Mender(Draft& draft)
      : draft_(draft),
        layout_(draft.grid.layout),
        near_(draft.tolerance_cells),
        fewest_cells_(std::max(2L, std::lround(kShortestChangeM / layout_.resolution_m))) {}

  void Mend() {
    const Cells gone = InGroups(fewest_cells_, Where([&](const CellPosition& cell) {
                                  return IsWall(At(cell)) && SeenAs(cell, Verdict::kFree);
                                }));
    Draw(gone, Cell::kFree);
    const Cells found = InGroups(fewest_cells_, Where([&](const CellPosition& cell) {
                                   return IsSurface(cell) &&
                                          !AnyWithin(near_, cell, [&](const CellPosition& other) {
                                            return IsWall(At(other));
                                          });
                                 }));
    LearnMovability(gone, found);
    Draw(found, Cell::kOccupied);
    Cells touched = RedrawLooseWalls();
    touched.insert(touched.end(), found.begin(), found.end());
    DiscoverFloor();
    FillUpToWalls(touched);
  }

 private:
  size_t IndexOf(const CellPosition& cell) const { return layout_.Index(cell.column, cell.row); }
  Cell At(const CellPosition& cell) const { return draft_.grid.At(cell.column, cell.row); }
  bool IsUnknown(const CellPosition& cell) const {
    return At(cell) != Cell::kFree && !IsWall(At(cell));
  }
  bool IsLooseAt(const CellPosition& cell) const {
    return IsLoose(draft_.movability[IndexOf(cell)]);
  }
  int HitsAt(const CellPosition& cell) const { return draft_.seen[IndexOf(cell)].hits; }
  bool SeenAs(const CellPosition& cell, Verdict verdict) const {
    return draft_.seen[IndexOf(cell)].verdict == verdict;
  }

  // Over a square around `centre`, as far as it is on the grid.
  bool AnyWithin(int radius, const CellPosition& centre, const auto& holds) const {
    const int last_row = std::min(centre.row + radius, layout_.height - 1);
    const int last_column = std::min(centre.column + radius, layout_.width - 1);
    for (int row = std::max(centre.row - radius, 0); row <= last_row; ++row) {
      for (int column = std::max(centre.column - radius, 0); column <= last_column; ++column) {
        if (holds(CellPosition{column, row})) return true;
      }
    }
    return false;
  }

  void ForEachWithin(int radius, const CellPosition& centre, const auto& visit) const {
    AnyWithin(radius, centre, [&](const CellPosition& cell) {
      visit(cell);
      return false;
    });
  }

  // Among the cells that have evidence and may change.
  Cells Where(const auto& holds) const {
    Cells cells;
    for (const CellPosition& corner : draft_.tiles) {
      for (int i = 0; i < kTileCells; ++i) {
        const CellPosition cell{corner.column + i % kTileSide, corner.row + i / kTileSide};
        if (layout_.Contains(cell.column, cell.row) && draft_.may_change[IndexOf(cell)] &&
            holds(cell))
          cells.push_back(cell);
      }
    }
    return cells;
  }

  // Those that are joined to enough others.
  Cells InGroups(size_t least_size, const Cells& cells) const {
    std::vector<bool> waiting(layout_.cell_count());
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
      for (size_t i = earlier; i < kept.size(); ++i)
        ForEachWithin(near_, CellPosition(kept[i]), take);
      if (kept.size() - earlier < least_size) kept.resize(earlier);
    }
    return kept;
  }

  void Draw(const Cells& cells, Cell value) {
    for (const CellPosition& cell : cells) draft_.grid.cells[IndexOf(cell)] = value;
  }

  bool IsOutshone(const CellPosition& cell, int radius, double share) const {
    return AnyWithin(radius, cell, [&](const CellPosition& other) {
      return SeenAs(other, Verdict::kOccupied) && HitsAt(cell) < share * HitsAt(other);
    });
  }

  bool IsSurface(const CellPosition& cell) const {
    return SeenAs(cell, Verdict::kOccupied) && !IsOutshone(cell, 1, kRidgeShare);
  }

  void Raise(const CellPosition& cell, uint8_t movability) {
    uint8_t& present = draft_.movability[IndexOf(cell)];
    if (draft_.may_change[IndexOf(cell)]) present = std::max(present, movability);
  }

  // Call it before `found` is drawn.
  void LearnMovability(const Cells& gone, const Cells& found) {
    struct Change {
      CellPosition cell;
      uint8_t movability = 0;
      bool loosens_walls = false;
    };
    std::vector<Change> changes;
    const auto add = [&](const CellPosition& cell, bool loosens_walls) {
      changes.push_back({cell, IsLooseAt(cell) ? kWhollyMovable : kChangedOnce, loosens_walls});
    };
    for (const CellPosition& cell : gone) add(cell, true);
    for (const CellPosition& cell : found) {
      // What is put down beside a wall says nothing against that wall.
      if (At(cell) == Cell::kFree || IsLooseAt(cell)) add(cell, false);
      Raise(cell, kDiscovered);
    }

    const int radius = kNeighbourhoodM / layout_.resolution_m;
    const int spacing = radius / 4 + 1;
    std::set<std::pair<int, int>> painted;
    for (const auto& [centre, movability, loosens_walls] : changes) {
      ForEachWithin(2 * near_, centre, [&](const CellPosition& cell) {
        if (loosens_walls || !IsWall(At(cell))) Raise(cell, movability);
      });
      if (!painted.emplace(centre.column / spacing, centre.row / spacing).second) continue;
      ForEachWithin(radius, centre, [&](const CellPosition& cell) {
        const int right = cell.column - centre.column;
        const int up = cell.row - centre.row;
        if (right * right + up * up <= radius * radius) Raise(cell, kNearAChange);
      });
    }
  }

  // Returns the cells that it changed.
  Cells RedrawLooseWalls() {
    Draw(Where([&](const CellPosition& cell) {
           return IsLooseAt(cell) && SeenAs(cell, Verdict::kFree);
         }),
         Cell::kFree);
    const auto is_firm_wall = [&](const CellPosition& cell) {
      return IsWall(At(cell)) && !IsLooseAt(cell);
    };
    const Cells moved = InGroups(fewest_cells_, Where([&](const CellPosition& cell) {
                                   if (!IsLooseAt(cell)) return false;
                                   // No beam can see through what is left just before or behind a
                                   // surface.
                                   if (IsWall(At(cell)))
                                     return IsOutshone(cell, 2 * near_, kFlankShare);
                                   return IsSurface(cell) && !AnyWithin(near_, cell, is_firm_wall);
                                 }));
    for (const CellPosition& cell : moved) {
      const bool was_wall = IsWall(At(cell));
      draft_.grid.cells[IndexOf(cell)] = was_wall ? Cell::kUnknown : Cell::kOccupied;
      // The mark follows goods that creep.
      if (was_wall) continue;
      ForEachWithin(2 * near_, cell, [&](const CellPosition& other) {
        if (!IsWall(At(other))) Raise(other, kChangedOnce);
      });
    }
    return moved;
  }

  void DiscoverFloor() {
    const size_t fewest_cells = kLeastDiscoveredM2 / (layout_.resolution_m * layout_.resolution_m);
    Draw(InGroups(fewest_cells, Where([&](const CellPosition& cell) {
                    return IsUnknown(cell) && SeenAs(cell, Verdict::kFree);
                  })),
         Cell::kFree);
  }

  // Scans do not vouch for the last few cells before a surface.
  void FillUpToWalls(const Cells& walls) {
    const auto borders_floor = [&](const CellPosition& cell) {
      constexpr CellPosition kSides[] = {{1, 0}, {-1, 0}, {0, 1}, {0, -1}};
      return std::ranges::any_of(kSides, [&](const CellPosition& side) {
        return At({cell.column + side.column, cell.row + side.row}) == Cell::kFree;
      });
    };
    for (int step = 0; step < 2 * near_; ++step) {
      Cells floor;
      for (const CellPosition& wall : walls) {
        ForEachWithin(2 * near_, wall, [&](const CellPosition& cell) {
          if (IsUnknown(cell) && draft_.may_change[IndexOf(cell)] && borders_floor(cell))
            floor.push_back(cell);
        });
      }
      Draw(floor, Cell::kFree);
    }
  }

  Draft& draft_;
  const GridLayout& layout_;
  const int near_;
  const size_t fewest_cells_;
};

}  // namespace

void Mend(Draft& draft) { Mender(draft).Mend(); }

}  // namespace fleetloc
