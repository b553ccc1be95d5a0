#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string_view>
#include <vector>

#include "core/mapping/lattice.h"
#include "core/mapping/pass.h"

namespace fleetloc {

// What one pass says of one cell.
class Look {
 public:
  static constexpr int kFirmVote = 2;
  static constexpr int kMostHits = 15;

  // Of a cell that was not in view.
  Look() = default;
  Look(int8_t vote, uint8_t hits) : bits_(hits << 4 | kInView | (vote + kFirmVote)) {}

  // Whether a beam would have ended here if there had been a surface. The rest needs it.
  bool in_view() const { return (bits_ & kInView) != 0; }
  // Positive for occupied and negative for free; 1 for a glimpse, and kFirmVote for more.
  int vote() const { return (bits_ & (kInView - 1)) - kFirmVote; }
  // The scans that had a return here.
  int hits() const { return bits_ >> 4; }

 private:
  static constexpr uint8_t kInView = 8;

  uint8_t bits_ = 0;
};

// What one pass says of each cell that it saw or saw through. It does not depend on what the map
// shows, so it holds for every version on the same lattice.
class Testimony {
 public:
  // The most that making one holds at once.
  static constexpr size_t kPeakBytes = 24 << 20;

  struct Tile {
    // Within its block.
    uint8_t number = 0;
    std::array<Look, kTileCells> looks;
  };

  Testimony(const Pass& pass, const Lattice& lattice, std::string_view robot);

  // Those that it speaks of, in order.
  std::vector<BlockKey> Blocks() const;
  std::span<const Tile> TilesOf(const BlockKey& block) const;
  // Tells robots apart, the same in every process.
  uint16_t robot() const { return robot_; }
  size_t MemoryBytes() const;

 private:
  uint16_t robot_;
  std::map<BlockKey, std::vector<Tile>> blocks_;
};

}  // namespace fleetloc
