#pragma once

#include <cstdint>
#include <vector>

#include "core/mapping/lattice.h"
#include "core/mapping/pass.h"

namespace fleetloc {

// For each cell around a pass, how many of its scans end there and how many see through.
struct SightCounts {
  // Scans beyond a window of this side are left out, which takes cells finer than a centimetre.
  static constexpr int kLongestSide = 2048;

  SightCounts(const Pass& pass, const Lattice& lattice);

  // The window is whole tiles, and no scan comes near its rim.
  LatticeCell corner;
  int width = 0;
  int height = 0;
  // Row by row. A scan sees through a cell only if it has no return near it.
  std::vector<uint8_t> hits;
  std::vector<int8_t> through;
};

}  // namespace fleetloc
