#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/map/layers.h"
#include "core/mapping/cell_evidence.h"

namespace fleetloc {

// A map's grid while it is being mended by what robots have seen.
struct Draft {
  struct Seen {
    Verdict verdict : 2 = Verdict::kNone;
    uint8_t hits : 6 = 0;
  };

  OccupancyGrid grid;
  // One for each cell of the grid.
  std::vector<uint8_t> movability;
  std::vector<Seen> seen;
  std::vector<bool> may_change;
  // The lower left cells of the tiles that have evidence. They may lie partly off the grid.
  std::vector<CellPosition> tiles;
};

// Takes out the walls that are gone, draws the new ones and the new floor, and learns what moves.
void Mend(Draft& draft);

}  // namespace fleetloc
