#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/base/executor.h"
#include "core/map/distance_field.h"

namespace fleetloc {

// The tables that the whole-map search reads: distances to walls on cells of about 0.1 m, and their
// minima over blocks of kBlock by kBlock cells.
//
// Immutable: robots on the same map share one across threads.
class SearchGrid {
 public:
  static constexpr double kFineCellM = 0.1;
  static constexpr int kBlock = 4;
  // Distances are in quarters of a cell.
  static constexpr int kUnitsPerCell = 4;
  // How far from the robot a point may lie. The margin is as wide, so no look-up leaves the tables.
  static constexpr int kReachCells = 320;
  static constexpr int kStripBlocks = 32;

  // Blocks side by side, some of which have free space.
  struct Strip {
    int first_block = 0;
    int block_row = 0;
    // The cost that a block starts with: 0 if it has free space, else 255.
    uint8_t start_costs[kStripBlocks] = {};
  };

  // Linear in the cell count; keeps no reference to `walls`.
  explicit SearchGrid(const DistanceField& walls, double cell_m = kFineCellM,
                      const Executor& executor = SerialExecutor());

  const GridLayout& layout() const { return layout_; }
  double reach_m() const { return kReachCells * layout_.resolution_m; }
  const uint8_t* distances() const { return distances_.data(); }
  const std::vector<Strip>& strips() const { return strips_; }

  // The least distance in the block whose lowest cell is (column, row) is at this index of
  // block_minima(). The next byte is that of the next block in the row, so a vector load scores a
  // whole strip.
  ptrdiff_t BlockIndex(int column, int row) const {
    const int phase = row % kBlock * kBlock + column % kBlock;
    return (static_cast<ptrdiff_t>(phase) * (layout_.height / kBlock) + row / kBlock) *
               (layout_.width / kBlock) +
           column / kBlock;
  }
  const uint8_t* block_minima() const { return block_minima_.data(); }

  // About what MemoryBytes will be for the walls of such a grid.
  static size_t BytesFor(const GridLayout& fine, double cell_m);
  size_t MemoryBytes() const {
    return distances_.size() + block_minima_.size() + strips_.size() * sizeof(Strip);
  }

 private:
  void PoolRow(int row, std::vector<uint8_t>& least);
  void FindStrips(const std::vector<uint8_t>& free_blocks);

  GridLayout layout_;
  std::vector<uint8_t> distances_;
  std::vector<uint8_t> block_minima_;
  std::vector<Strip> strips_;
};

}  // namespace fleetloc
