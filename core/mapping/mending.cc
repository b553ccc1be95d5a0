#include "core/mapping/mending.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "core/mapping/learning.h"

namespace fleetloc {
namespace {

// Of surface. Less is noise or a leg, and less again where things are known to move.
constexpr double kShortestChangeM = 0.6;
constexpr double kShortestRedrawM = 0.2;
constexpr double kLeastDiscoveredM2 = 1;
// A cell becomes part of a surface with this share of the hits of the strongest cell beside it, and
// stays so down to the second share. The gap keeps noise from redrawing a wall.
constexpr double kRidgeShare = 0.5;
constexpr double kFlankShare = 0.25;
// A surveyed cell with this share of the hits of the cell beside it has not moved there.
constexpr double kFairShare = 0.7;

size_t WallCellsIn(double length_m, const Draft& draft) {
  return std::max(2L, std::lround(length_m / draft.grid.layout.resolution_m));
}

size_t SeenCellsIn(double length_m, const Draft& draft) {
  return WallCellsIn(length_m, draft) * (2 * draft.lattice.blur_cells() + 1);
}

// Whether it has under `share` of the hits of an occupied cell within `radius`.
bool IsOutweighed(const CellPosition& cell, int radius, double share, const Draft& draft) {
  return draft.AnyWithin(radius, cell, [&](const CellPosition& other) {
    return draft.SeenAs(other, Verdict::kOccupied) &&
           draft.HitsAt(cell) < share * draft.HitsAt(other);
  });
}

bool IsSurface(const CellPosition& cell, const Draft& draft) {
  return draft.SeenAs(cell, Verdict::kOccupied) &&
         !IsOutweighed(cell, draft.near(), kRidgeShare, draft);
}

bool IsFirmWall(const CellPosition& cell, const Draft& draft) {
  return draft.IsWallAt(cell) && !draft.IsSuspectAt(cell);
}

Cells GoneWalls(const Draft& draft) {
  const auto is_gone = [&](const CellPosition& cell) {
    return draft.IsWallAt(cell) && draft.SeenAs(cell, Verdict::kFree);
  };
  return draft.InGroups(draft.Where(is_gone), WallCellsIn(kShortestChangeM, draft));
}

Cells UnmappedSurfaces(const Draft& draft) {
  const auto is_wall = [&](const CellPosition& cell) { return draft.IsWallAt(cell); };
  return draft.Where([&](const CellPosition& cell) {
    return IsSurface(cell, draft) && !draft.AnyWithin(draft.lattice.match_cells(), cell, is_wall);
  });
}

// The cells that movable things have left or entered.
Cells MovedWalls(const Draft& draft) {
  const auto is_entered = [&](const CellPosition& cell) {
    if (draft.IsWallAt(cell) || !draft.IsSuspectAt(cell) || !IsSurface(cell, draft)) return false;
    const auto stands_for_it = [&](const CellPosition& other) {
      return IsFirmWall(other, draft) || (draft.IsWallAt(other) && !draft.IsLooseAt(other) &&
                                          draft.HitsAt(other) >= kFairShare * draft.HitsAt(cell));
    };
    return !draft.AnyWithin(draft.lattice.match_cells(), cell, stands_for_it);
  };
  // No beam can see through what is left just before or behind a surface.
  const auto is_left = [&](const CellPosition& cell) {
    return draft.IsWallAt(cell) && draft.IsSuspectAt(cell) &&
           IsOutweighed(cell, 2 * draft.near(), kFlankShare, draft) &&
           (draft.IsLooseAt(cell) || draft.AnyWithin(draft.near(), cell, is_entered));
  };
  const auto has_moved = [&](const CellPosition& cell) {
    return is_entered(cell) || is_left(cell);
  };
  return draft.InGroups(draft.Where(has_moved), SeenCellsIn(kShortestRedrawM, draft));
}

// Returns the cells that it redrew.
Cells RedrawMovableWalls(Draft& draft) {
  const auto is_vacant = [&](const CellPosition& cell) {
    return draft.IsSuspectAt(cell) && draft.SeenAs(cell, Verdict::kFree);
  };
  draft.Draw(draft.Where(is_vacant), Cell::kFree);
  Cells moved = MovedWalls(draft);
  for (const CellPosition& cell : moved) {
    const bool was_wall = draft.IsWallAt(cell);
    draft.grid.cells[draft.IndexOf(cell)] = was_wall ? Cell::kUnknown : Cell::kOccupied;
    if (was_wall) continue;
    // The mark follows goods that creep.
    draft.ForEachWithin(2 * draft.near(), cell, [&](const CellPosition& other) {
      if (!IsFirmWall(other, draft)) draft.RaiseMovability(other, kChangedOnce);
    });
  }
  return moved;
}

Cells NewFloor(const Draft& draft) {
  const size_t fewest_cells = kLeastDiscoveredM2 / std::pow(draft.grid.layout.resolution_m, 2);
  const auto is_floor = [&](const CellPosition& cell) {
    return draft.IsUnknownAt(cell) && draft.SeenAs(cell, Verdict::kFree);
  };
  // What a pallet leaves behind is smaller.
  const auto is_beside_a_change = [&](const CellPosition& cell) {
    return draft.AnyWithin(1, cell,
                           [&](const CellPosition& other) { return draft.IsLooseAt(other); });
  };
  return draft.InGroups(draft.Where(is_floor), [&](std::span<const CellPosition> group) {
    return group.size() >= fewest_cells || std::ranges::any_of(group, is_beside_a_change);
  });
}

// On new floor nothing is being changed, so small things are drawn too.
Cells SmallThingsOn(const Cells& floor, const Draft& draft) {
  std::vector<bool> is_new(draft.grid.cells.size());
  for (const CellPosition& cell : floor) is_new[draft.IndexOf(cell)] = !draft.IsSuspectAt(cell);
  const auto is_new_floor = [&](const CellPosition& cell) -> bool {
    return is_new[draft.IndexOf(cell)];
  };
  Cells things = UnmappedSurfaces(draft);
  std::erase_if(things, [&](const CellPosition& cell) {
    return !draft.IsUnknownAt(cell) || !draft.AnyWithin(3 * draft.near(), cell, is_new_floor);
  });
  return things;
}

// Scans do not vouch for the last few cells before a surface.
void FillUpTo(const Cells& walls, Draft& draft) {
  const auto borders_floor = [&](const CellPosition& cell) {
    constexpr CellPosition kSides[] = {{1, 0}, {-1, 0}, {0, 1}, {0, -1}};
    return std::ranges::any_of(kSides, [&](const CellPosition& side) {
      return draft.At({cell.column + side.column, cell.row + side.row}) == Cell::kFree;
    });
  };
  for (int step = 0; step < 2 * draft.near(); ++step) {
    Cells floor;
    for (const CellPosition& wall : walls) {
      draft.ForEachWithin(2 * draft.near(), wall, [&](const CellPosition& cell) {
        if (draft.IsUnknownAt(cell) && draft.may_change[draft.IndexOf(cell)] &&
            borders_floor(cell)) {
          floor.push_back(cell);
        }
      });
    }
    draft.Draw(floor, Cell::kFree);
  }
}

}  // namespace

void Mend(Draft& draft) {
  const Cells gone = GoneWalls(draft);
  draft.Draw(gone, Cell::kFree);
  const Cells found = draft.InGroups(UnmappedSurfaces(draft), SeenCellsIn(kShortestChangeM, draft));
  LearnMovability(gone, found, draft);
  draft.Draw(found, Cell::kOccupied);
  Cells drawn = RedrawMovableWalls(draft);
  drawn.append_range(found);
  const Cells floor = NewFloor(draft);
  draft.Draw(floor, Cell::kFree);
  const Cells things = SmallThingsOn(floor, draft);
  draft.Draw(things, Cell::kOccupied);
  for (const CellPosition& cell : things) draft.RaiseMovability(cell, kDiscovered);
  drawn.append_range(things);
  FillUpTo(drawn, draft);
}

}  // namespace fleetloc
