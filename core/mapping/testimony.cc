#include "core/mapping/testimony.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "core/mapping/sight_counts.h"

namespace fleetloc {
namespace {

// FNV-1a, since the standard hashes may differ between processes.
uint16_t HashOf(std::string_view robot) {
  uint32_t hash = 2166136261;
  for (const unsigned char byte : robot) hash = (hash ^ byte) * 16777619;
  return hash ^ (hash >> 16);
}

// For each cell, the most hits of any cell within `radius`.
std::vector<uint8_t> HitsNearby(const SightCounts& counts, int radius) {
  std::vector<uint8_t> nearby(counts.hits.size());
  const auto is_hit = [](uint8_t hits) { return hits > 0; };
  const auto begin = counts.hits.begin();
  for (auto hit = std::ranges::find_if(counts.hits, is_hit); hit != counts.hits.end();
       hit = std::find_if(hit + 1, counts.hits.end(), is_hit)) {
    for (int up = -radius; up <= radius; ++up) {
      uint8_t* const middle = &nearby[hit - begin + static_cast<ptrdiff_t>(up) * counts.width];
      for (int right = -radius; right <= radius; ++right)
        middle[right] = std::max(middle[right], *hit);
    }
  }
  return nearby;
}

// What walks about is seen through far more often than it is seen. Beams often miss a thin leg, so
// a place is free only if next to none has ended near it.
Look LookOf(int hits, int hits_nearby, int through) {
  int vote = 0;
  if (hits > through) {
    vote = std::min(hits, Look::kFirmVote);
  } else if (through > 4 * hits_nearby) {
    vote = through > Look::kFirmVote ? -Look::kFirmVote : -1;
  }
  return {static_cast<int8_t>(vote), hits_nearby > 0 || through > 0,
          static_cast<uint8_t>(std::min(hits, Look::kMostHits))};
}

}  // namespace

Testimony::Testimony(const Pass& pass, const Lattice& lattice, std::string_view robot)
    : robot_(HashOf(robot)) {
  const SightCounts counts(pass, lattice);
  const std::vector<uint8_t> nearby = HitsNearby(counts, lattice.tolerance_cells());
  constexpr int kBlockBits = std::countr_zero<unsigned>(kBlockSideTiles);
  for (int row = 0; row < counts.height; row += kTileSide) {
    for (int column = 0; column < counts.width; column += kTileSide) {
      Tile tile;
      bool in_view = false;
      for (int up = 0; up < kTileSide; ++up) {
        const size_t first = static_cast<size_t>(row + up) * counts.width + column;
        for (int right = 0; right < kTileSide; ++right) {
          const size_t cell = first + right;
          const Look look = LookOf(counts.hits[cell], nearby[cell], counts.through[cell]);
          tile.looks[up * kTileSide + right] = look;
          in_view |= look.in_view;
        }
      }
      if (!in_view) continue;
      const int64_t tile_row = (counts.corner.row + row) / kTileSide;
      const int64_t tile_column = (counts.corner.column + column) / kTileSide;
      tile.number = (tile_row & (kBlockSideTiles - 1)) * kBlockSideTiles +
                    (tile_column & (kBlockSideTiles - 1));
      blocks_[{tile_row >> kBlockBits, tile_column >> kBlockBits}].push_back(tile);
    }
  }
}

std::vector<BlockKey> Testimony::Blocks() const {
  const auto keys = std::views::keys(blocks_);
  return {keys.begin(), keys.end()};
}

std::span<const Testimony::Tile> Testimony::TilesOf(const BlockKey& block) const {
  const auto found = blocks_.find(block);
  return found == blocks_.end() ? std::span<const Tile>() : found->second;
}

size_t Testimony::MemoryBytes() const {
  constexpr size_t kBytesPerNode = 96;
  size_t bytes = 0;
  for (const auto& [key, tiles] : blocks_) bytes += kBytesPerNode + tiles.capacity() * sizeof(Tile);
  return bytes;
}

}  // namespace fleetloc
