#include "core/mapping/draft.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <span>
#include <utility>

#include "core/map/movability.h"
#include "core/map/obstacles.h"

namespace fleetloc {
namespace {

using Cells = std::vector<CellPosition>;

// Of surface. Less is noise or a leg, and less again where things are known to move.
constexpr double kShortestChangeM = 0.6;
constexpr double kShortestRedrawM = 0.2;
// What is joined up over a greater length is part of the building.
constexpr double kLargestGoodsM = 8;
constexpr double kLeastDiscoveredM2 = 1;
// Goods that stand this near to ones that have changed may have crept, too little to be noticed.
constexpr double kNeighbourhoodM = 4;
// The steps in which that distance is measured.
constexpr double kSquareM = 0.5;
// A cell becomes part of a surface with this share of the hits of the strongest cell beside it, and
// stays so down to the second share. The gap keeps noise from redrawing a wall.
constexpr double kRidgeShare = 0.5;
constexpr double kFlankShare = 0.25;
// A surveyed cell with this share of the hits of the cell beside it has not moved there.
constexpr double kFairShare = 0.7;

class Mender {
 public:
  explicit Mender(Draft& draft)
      : draft_(draft),
        layout_(draft.grid.layout),
        lattice_(layout_),
        near_(lattice_.tolerance_cells()) {}

  void Mend() {
    const Cells gone = InGroups(CellsIn(kShortestChangeM), Where([&](const CellPosition& cell) {
                                  return IsWall(At(cell)) && SeenAs(cell, Verdict::kFree);
                                }));
    Draw(gone, Cell::kFree);
    const Cells found =
        InGroups(SeenCellsIn(kShortestChangeM), Where([&](const CellPosition& cell) {
                   return IsSurface(cell) &&
                          !AnyWithin(lattice_.match_cells(), cell,
                                     [&](const CellPosition& other) { return IsWall(At(other)); });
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
  size_t CellsIn(double length_m) const {
    return std::max(2L, std::lround(length_m / layout_.resolution_m));
  }
  size_t SeenCellsIn(double length_m) const {
    return CellsIn(length_m) * (2 * lattice_.blur_cells() + 1);
  }
  Cell At(const CellPosition& cell) const { return draft_.grid.At(cell.column, cell.row); }
  bool IsUnknown(const CellPosition& cell) const {
    return At(cell) != Cell::kFree && !IsWall(At(cell));
  }
  bool IsLooseAt(const CellPosition& cell) const {
    return IsLoose(draft_.movability[IndexOf(cell)]);
  }
  bool IsSuspectAt(const CellPosition& cell) const {
    return IsSuspect(draft_.movability[IndexOf(cell)]);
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

  Cells InGroups(size_t least_size, const Cells& cells) const {
    return InGroups(
        cells, [&](std::span<const CellPosition> group) { return group.size() >= least_size; });
  }

  // Those whose group of joined cells is worth keeping.
  Cells InGroups(const Cells& cells, const auto& is_worth_keeping) const {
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
      if (!is_worth_keeping(std::span(kept).subspan(earlier))) kept.resize(earlier);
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
    return SeenAs(cell, Verdict::kOccupied) && !IsOutshone(cell, near_, kRidgeShare);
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

    std::set<std::pair<int, int>> squares;
    for (const auto& [centre, movability, loosens_walls] : changes) {
      ForEachWithin(2 * near_, centre, [&](const CellPosition& cell) {
        if (loosens_walls || !IsWall(At(cell))) Raise(cell, movability);
      });
      squares.insert(SquareOf(centre));
    }
    SuspectGoodsAround(squares);
  }

  std::pair<int, int> SquareOf(const CellPosition& cell) const {
    return {cell.column * layout_.resolution_m / kSquareM,
            cell.row * layout_.resolution_m / kSquareM};
  }

  void SuspectGoodsAround(const std::set<std::pair<int, int>>& changed_squares) {
    if (changed_squares.empty()) return;
    constexpr int kRadius = kNeighbourhoodM / kSquareM;
    std::set<std::pair<int, int>> neighbourhood;
    for (const auto& [column, row] : changed_squares) {
      for (int up = -kRadius; up <= kRadius; ++up) {
        for (int right = -kRadius; right <= kRadius; ++right) {
          if (right * right + up * up <= kRadius * kRadius)
            neighbourhood.emplace(column + right, row + up);
        }
      }
    }
    const Cells goods = FindSmallObstacles(draft_.grid, kLargestGoodsM);
    std::vector<bool> is_goods(layout_.cell_count());
    for (const CellPosition& cell : goods) is_goods[IndexOf(cell)] = true;
    const auto is_building = [&](const CellPosition& cell) {
      return IsWall(At(cell)) && !is_goods[IndexOf(cell)];
    };
    for (const CellPosition& centre : goods) {
      if (!neighbourhood.contains(SquareOf(centre))) continue;
      // With room to be redrawn in.
      ForEachWithin(2 * near_, centre, [&](const CellPosition& cell) {
        if (!IsSuspectAt(cell) && !AnyWithin(near_, cell, is_building)) Raise(cell, kNearAChange);
      });
    }
  }

  // Returns the cells that it changed.
  Cells RedrawLooseWalls() {
    Draw(Where([&](const CellPosition& cell) {
           return IsSuspectAt(cell) && SeenAs(cell, Verdict::kFree);
         }),
         Cell::kFree);
    const auto is_firm_wall = [&](const CellPosition& cell) {
      return IsWall(At(cell)) && !IsSuspectAt(cell);
    };
    const auto is_moved_surface = [&](const CellPosition& cell) {
      if (IsWall(At(cell)) || !IsSuspectAt(cell) || !IsSurface(cell)) return false;
      return !AnyWithin(lattice_.match_cells(), cell, [&](const CellPosition& other) {
        return is_firm_wall(other) || (IsWall(At(other)) && !IsLooseAt(other) &&
                                       HitsAt(other) >= kFairShare * HitsAt(cell));
      });
    };
    const Cells moved =
        InGroups(SeenCellsIn(kShortestRedrawM), Where([&](const CellPosition& cell) {
                   if (!IsWall(At(cell))) return is_moved_surface(cell);
                   // No beam can see through what is left just before or behind a surface.
                   return IsSuspectAt(cell) && IsOutshone(cell, 2 * near_, kFlankShare) &&
                          (IsLooseAt(cell) || AnyWithin(near_, cell, is_moved_surface));
                 }));
    for (const CellPosition& cell : moved) {
      const bool was_wall = IsWall(At(cell));
      draft_.grid.cells[IndexOf(cell)] = was_wall ? Cell::kUnknown : Cell::kOccupied;
      // The mark follows goods that creep.
      if (was_wall) continue;
      Raise(cell, kChangedOnce);
      ForEachWithin(2 * near_, cell, [&](const CellPosition& other) {
        if (!is_firm_wall(other)) Raise(other, kChangedOnce);
      });
    }
    return moved;
  }

  void DiscoverFloor() {
    const size_t fewest_cells = kLeastDiscoveredM2 / (layout_.resolution_m * layout_.resolution_m);
    const Cells floor = Where(
        [&](const CellPosition& cell) { return IsUnknown(cell) && SeenAs(cell, Verdict::kFree); });
    // What a pallet leaves behind is smaller.
    const auto is_beside_a_change = [&](const CellPosition& cell) {
      return AnyWithin(1, cell, [&](const CellPosition& other) { return IsLooseAt(other); });
    };
    Draw(InGroups(floor,
                  [&](std::span<const CellPosition> group) {
                    return group.size() >= fewest_cells ||
                           std::ranges::any_of(group, is_beside_a_change);
                  }),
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
  const Lattice lattice_;
  const int near_;
};

}  // namespace

void Mend(Draft& draft) { Mender(draft).Mend(); }

}  // namespace fleetloc
