#include "core/mapping/proposal.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include "absl/strings/str_format.h"
#include "core/map/rasterize.h"
#include "core/mapping/mending.h"

namespace fleetloc {
namespace {

// Cells of a lattice, from `low` up to but not including `high`.
struct CellBox {
  void Include(const LatticeCell& corner, int side) {
    low = {std::min(low.column, corner.column), std::min(low.row, corner.row)};
    high = {std::max(high.column, corner.column + side), std::max(high.row, corner.row + side)};
  }
  // Not a whole number, which could overflow.
  double CellCount() const {
    return static_cast<double>(high.column - low.column) * (high.row - low.row);
  }

  LatticeCell low;
  LatticeCell high;
};

CellBox BoxOf(const Lattice& lattice) {
  const LatticeCell& first = lattice.first();
  return {first, {first.column + lattice.layout().width, first.row + lattice.layout().height}};
}

void ForEachTile(const MapEvidence& evidence, const auto& visit) {
  for (const auto& [key, block] : evidence) {
    for (const auto& [number, tile] : block.tiles()) visit(key.CornerOf(number), tile);
  }
}

void ForEachCell(const MapEvidence& evidence, const auto& visit) {
  ForEachTile(evidence, [&](const LatticeCell& corner, const EvidenceBlock::Tile& tile) {
    for (int i = 0; i < kTileCells; ++i) {
      visit(LatticeCell{corner.column + i % kTileSide, corner.row + i / kTileSide}, tile[i]);
    }
  });
}

// The grid, and what has been seen beyond it that may be drawn.
CellBox GrownBox(const Lattice& lattice, const MapEvidence& evidence, const ProposalRules& rules) {
  const GridLayout& layout = lattice.layout();
  CellBox box = BoxOf(lattice);
  ForEachTile(evidence, [&](const LatticeCell& corner, const EvidenceBlock::Tile& tile) {
    for (int i = 0; i < kTileCells; ++i) {
      const LatticeCell cell{corner.column + i % kTileSide, corner.row + i / kTileSide};
      const bool inside = cell.column >= box.low.column && cell.column < box.high.column &&
                          cell.row >= box.low.row && cell.row < box.high.row;
      if (inside || tile[i].VerdictBy(rules.quorum) == Verdict::kNone) continue;
      const Point centre = layout.map_from_grid *
                           Point{(cell.column - lattice.first().column + 0.5) * layout.resolution_m,
                                 (cell.row - lattice.first().row + 0.5) * layout.resolution_m};
      const auto holds_it = [&](const Polygon& area) { return Contains(area, centre); };
      if (rules.areas.empty() || std::ranges::any_of(rules.areas, holds_it)) box.Include(cell, 1);
    }
  });
  return box;
}

// `shift` is where cell (0, 0) lands. Empty `cells` are all padding.
template <typename Value>
std::vector<Value> Padded(const std::vector<Value>& cells, const GridLayout& from,
                          const GridLayout& to, const CellPosition& shift, Value padding) {
  std::vector<Value> padded(to.cell_count(), padding);
  for (int row = 0; row < from.height && !cells.empty(); ++row) {
    std::copy_n(&cells[from.Index(0, row)], from.width,
                &padded[to.Index(shift.column, shift.row + row)]);
  }
  return padded;
}

// One proposal in the making, on a box that holds the map's grid.
class Proposer {
 public:
  Proposer(const MapLayers& map, const OccupancyGrid& grid, const MapEvidence& evidence,
           const CellBox& box)
      : map_(map), before_(grid), evidence_(evidence), box_(box), draft_{Lattice(grid.layout)} {
    const Lattice& lattice = draft_.lattice;
    shift_ = {static_cast<int>(lattice.first().column - box.low.column),
              static_cast<int>(lattice.first().row - box.low.row)};
    GridLayout& layout = draft_.grid.layout = grid.layout;
    layout.width = box.high.column - box.low.column;
    layout.height = box.high.row - box.low.row;
    const Point origin = layout.map_from_grid * Point{-shift_.column * layout.resolution_m,
                                                      -shift_.row * layout.resolution_m};
    layout.map_from_grid = {origin.x_m, origin.y_m, layout.map_from_grid.yaw_rad};
    draft_.grid.cells = Padded(grid.cells, grid.layout, layout, shift_, Cell::kUnknown);
    draft_.movability = Padded<uint8_t>(map.movability, grid.layout, layout, shift_, 0);
  }

  Proposal Propose(const ProposalRules& rules) && {
    EnterEvidence(rules.quorum);
    LimitTo(rules.areas);
    Mend(draft_);
    const ChangedCells changed = CountChanges();
    if (!changed.any()) return {before_, map_.movability};
    std::vector<ChangedPatch> patches = ChangedPatches();
    if (std::ranges::max(draft_.movability) == 0) draft_.movability = {};
    return {std::move(draft_.grid), std::move(draft_.movability), changed, std::move(patches)};
  }

 private:
  std::optional<CellPosition> OnGrid(const LatticeCell& cell, int side = 1) const {
    if (cell.column + side <= box_.low.column || cell.column >= box_.high.column ||
        cell.row + side <= box_.low.row || cell.row >= box_.high.row) {
      return std::nullopt;
    }
    return CellPosition{static_cast<int>(cell.column - box_.low.column),
                        static_cast<int>(cell.row - box_.low.row)};
  }

  void EnterEvidence(Quorum quorum) {
    const GridLayout& layout = draft_.grid.layout;
    ForEachTile(evidence_, [&](const LatticeCell& corner, const EvidenceBlock::Tile&) {
      if (const auto on_grid = OnGrid(corner, kTileSide)) draft_.tiles.push_back(*on_grid);
    });
    draft_.seen.resize(layout.cell_count());
    ForEachCell(evidence_, [&](const LatticeCell& cell, const CellEvidence& said) {
      if (const auto at = OnGrid(cell))
        draft_.seen[layout.Index(at->column, at->row)] =
            Draft::Seen{said.VerdictBy(quorum), said.hits};
    });
  }

  void LimitTo(std::span<const Polygon> areas) {
    draft_.may_change.assign(draft_.grid.cells.size(), areas.empty());
    const auto set = [&](std::span<const Polygon> polygons, bool value) {
      for (const Polygon& polygon : polygons) {
        ForEachRunInside(polygon, draft_.grid.layout, [&](size_t first, size_t count) {
          std::fill_n(draft_.may_change.begin() + first, count, value);
        });
      }
    };
    set(areas, true);
    set(map_.fixed_areas, false);
  }

  std::pair<Cell, Cell> BeforeAndAfter(int column, int row) const {
    return {before_.At(column - shift_.column, row - shift_.row), draft_.grid.At(column, row)};
  }

  ChangedCells CountChanges() const {
    ChangedCells changed;
    for (int row = 0; row < draft_.grid.layout.height; ++row) {
      for (int column = 0; column < draft_.grid.layout.width; ++column) {
        const auto [before, after] = BeforeAndAfter(column, row);
        if (before == after) continue;
        ++(before == Cell::kFree ? changed.appeared
           : IsWall(before)      ? changed.vanished
                                 : changed.discovered);
      }
    }
    return changed;
  }

  std::vector<ChangedPatch> ChangedPatches() const {
    using Kind = ChangedPatch::Kind;
    std::map<std::tuple<double, double, Kind>, float> persistences;
    ForEachCell(evidence_, [&](const LatticeCell& cell, const CellEvidence& said) {
      const auto at = OnGrid(cell);
      if (!at) return;
      const auto [before, after] = BeforeAndAfter(at->column, at->row);
      if (IsWall(before) == IsWall(after)) return;
      const Point centre = draft_.grid.layout.CellCentre(at->column, at->row);
      const auto middle = [](double metres) {
        return (std::floor(metres / ChangedPatch::kSideM) + 0.5) * ChangedPatch::kSideM;
      };
      float& persistence = persistences[{middle(centre.y_m), middle(centre.x_m),
                                         IsWall(after) ? Kind::kAppeared : Kind::kVanished}];
      persistence = std::max(persistence,
                             said.Persistence(IsWall(after) ? Verdict::kOccupied : Verdict::kFree));
    });
    std::vector<ChangedPatch> patches;
    patches.reserve(persistences.size());
    for (const auto& [place, persistence] : persistences) {
      const auto& [y_m, x_m, kind] = place;
      patches.push_back({{x_m, y_m}, kind, persistence});
    }
    return patches;
  }

  const MapLayers& map_;
  const OccupancyGrid& before_;
  const MapEvidence& evidence_;
  const CellBox box_;
  // Where the map's cell (0, 0) lies in the draft.
  CellPosition shift_;
  Draft draft_;
};

}  // namespace

size_t MostProposedCells(const GridLayout& layout, const MapEvidence& evidence) {
  CellBox box = BoxOf(Lattice(layout));
  ForEachTile(evidence, [&](const LatticeCell& corner, const EvidenceBlock::Tile&) {
    box.Include(corner, kTileSide);
  });
  return std::min(box.CellCount(), 1e15);
}

absl::StatusOr<Proposal> Propose(const MapLayers& map, const MapEvidence& evidence,
                                 const ProposalRules& rules) {
  if (!map.grid) return absl::FailedPreconditionError("the map has no grid that could be updated");
  const CellBox box = GrownBox(Lattice(map.grid->layout), evidence, rules);
  const size_t max_cells = std::min(rules.max_cells, GridLayout::kMaxCells);
  if (box.CellCount() > max_cells) {
    return absl::ResourceExhaustedError(
        absl::StrFormat("with the floor that was seen beyond its edge, the grid would have %.0f "
                        "cells; the limit is %d",
                        box.CellCount(), max_cells));
  }
  return Proposer(map, *map.grid, evidence, box).Propose(rules);
}

}  // namespace fleetloc
