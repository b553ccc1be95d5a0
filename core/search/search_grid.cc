#include "core/search/search_grid.h"

#include <algorithm>
#include <cmath>

namespace fleetloc {
namespace {

constexpr int kSearchMargin = SearchGrid::kReachCells + 2 * SearchGrid::kBlock;
constexpr uint8_t kFarUnits = 255;

int StrideFor(const GridLayout& fine, double cell_m) {
  return std::max(1L, std::lround(cell_m / fine.resolution_m));
}

int WithMargin(int cells) {
  return (cells / SearchGrid::kBlock + 1) * SearchGrid::kBlock + 2 * kSearchMargin;
}

}  // namespace

size_t SearchGrid::BytesFor(const GridLayout& fine, double cell_m) {
  const int stride = StrideFor(fine, cell_m);
  // Two tables, and a little for the strips.
  return size_t{9} * WithMargin(fine.width / stride) * WithMargin(fine.height / stride) / 4;
}

SearchGrid::SearchGrid(const DistanceField& walls, double cell_m, const Executor& executor) {
  const GridLayout& fine = walls.layout();
  const int stride = StrideFor(fine, cell_m);
  const int columns = fine.width / stride;
  const int rows = fine.height / stride;
  // A cell's centre is that of the fine cell which it takes its distance from.
  const int middle = stride / 2;
  const double corner_m = (middle + 0.5 - (kSearchMargin + 0.5) * stride) * fine.resolution_m;
  layout_ = {WithMargin(columns), WithMargin(rows), stride * fine.resolution_m,
             fine.map_from_grid * Pose{corner_m, corner_m, 0}};

  std::vector<uint8_t> units(DistanceField::kEntryLimit);
  for (size_t entry = 0; entry < units.size(); ++entry) {
    const float cells = std::sqrt(static_cast<float>(DistanceField::SquaredCells(entry))) / stride;
    units[entry] = std::min<float>(cells * kUnitsPerCell + 0.5F, kFarUnits);
  }

  // Vector look-ups read past their last byte by up to a strip.
  distances_.assign(layout_.cell_count() + kStripBlocks, kFarUnits);
  block_minima_.assign(distances_.size(), kFarUnits);
  const int block_columns = layout_.width / kBlock;
  std::vector<uint8_t> free_blocks(layout_.cell_count() / (kBlock * kBlock) + kStripBlocks);
  executor.ParallelFor((rows + kBlock - 1) / kBlock, [&](int block_row) {
    uint8_t* const free =
        &free_blocks[(kSearchMargin / kBlock + block_row) * block_columns + kSearchMargin / kBlock];
    for (int row = block_row * kBlock; row < std::min(rows, (block_row + 1) * kBlock); ++row) {
      const uint16_t* const entries = walls.entries() + fine.Index(middle, row * stride + middle);
      uint8_t* const out = &distances_[layout_.Index(kSearchMargin, kSearchMargin + row)];
      for (int column = 0; column < columns; ++column) {
        const uint16_t entry = entries[column * stride];
        out[column] = units[entry];
        if (DistanceField::IsFree(entry)) free[column / kBlock] = 1;
      }
    }
  });
  std::vector<uint8_t> least(layout_.width + kBlock, kFarUnits);
  for (int row = kSearchMargin - kBlock; row < kSearchMargin + rows; ++row) PoolRow(row, least);
  FindStrips(free_blocks);
}

void SearchGrid::PoolRow(int row, std::vector<uint8_t>& least) {
  const int width = layout_.width;
  const uint8_t* const in = &distances_[layout_.Index(0, row)];
  uint8_t* const pooled = least.data();
  static_assert(kBlock == 4);
  for (int x = 0; x < width; ++x) {
    pooled[x] =
        std::min(std::min(in[x], in[x + width]), std::min(in[x + 2 * width], in[x + 3 * width]));
  }
  for (int phase = 0; phase < kBlock; ++phase) {
    uint8_t* const out = &block_minima_[BlockIndex(phase, row)];
    for (int block = 0; block < width / kBlock; ++block) {
      const uint8_t* const at = pooled + block * kBlock + phase;
      out[block] = std::min(std::min(at[0], at[1]), std::min(at[2], at[3]));
    }
  }
}

void SearchGrid::FindStrips(const std::vector<uint8_t>& free_blocks) {
  const int block_columns = layout_.width / kBlock;
  for (int row = 0; row < layout_.height / kBlock; ++row) {
    const uint8_t* const free = &free_blocks[row * block_columns];
    for (int block = 0; block < block_columns; ++block) {
      if (free[block] == 0) continue;
      Strip& strip = strips_.emplace_back(Strip{block, row});
      for (int i = 0; i < kStripBlocks; ++i) strip.start_costs[i] = free[block + i] != 0 ? 0 : 255;
      block += kStripBlocks - 1;
    }
  }
}

}  // namespace fleetloc
