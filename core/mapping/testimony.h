#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "core/mapping/lattice.h"
#include "core/mapping/pass.h"

namespace fleetloc {

// What one pass says of each cell that it saw or saw through. It does not depend on what the map
// shows, so it holds for every version on the same lattice.
class Testimony {
 public:
  // The most that making one holds at once.
  static constexpr size_t kPeakBytes = 16 << 20;

  // Takes about a millisecond.
  Testimony(const Pass& pass, const Lattice& lattice, std::string_view robot);

  // Those that it speaks of, in order.
  std::vector<BlockKey> Blocks() const;
  size_t MemoryBytes() const;
};

}  // namespace fleetloc
