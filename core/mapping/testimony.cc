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

// For each cell, the most hits of it and the eight around it.
std::vector<uint8_t> HitsNearby(const SightCounts& counts) {
  std::vector<uint8_t> nearby = counts.hits;
  // No scan comes near the rim, so rows may run into each other.
  for (const size_t step : {size_t{1}, static_cast<size_t>(counts.width)}) {
    const std::vector<uint8_t> before = nearby;
    const uint8_t* const from = before.data();
    uint8_t* const to = nearby.data();
    for (size_t cell = step, size = before.size(); cell + step < size; ++cell) {
      to[cell] = std::max(from[cell], std::max(from[cell - step], from[cell + step]));
    }
  }
  return nearby;
}

// What walks about is seen through far more often than it is seen. Beams often miss a thin leg, so
// a place is free only if next to none has ended near it.
Look LookOf(uint8_t hits, uint8_t hits_nearby, int8_t through) {
  const int8_t for_it = std::min<uint8_t>(hits, Look::kFirmVote);
  const int8_t against = through > Look::kFirmVote ? -Look::kFirmVote : -1;
  const int8_t vote = hits > through ? for_it : through > 4 * hits_nearby ? against : 0;
  const Look look(vote, std::min<uint8_t>(hits, Look::kMostHits));
  return (hits_nearby > 0) | (through > 0) ? look : Look();
}

// Of the tile whose lower left cell has the index `first`. Returns whether any cell was in view.
bool FillLooks(const SightCounts& counts, const std::vector<uint8_t>& nearby, size_t first,
               std::array<Look, kTileCells>& looks) {
  // Side by side, they can be worked on many at a time.
  uint8_t hits[kTileCells];
  uint8_t hits_nearby[kTileCells];
  int8_t through[kTileCells];
  for (int cell = 0; cell < kTileCells; cell += kTileSide, first += counts.width) {
    std::copy_n(&counts.hits[first], kTileSide, hits + cell);
    std::copy_n(&nearby[first], kTileSide, hits_nearby + cell);
    std::copy_n(&counts.through[first], kTileSide, through + cell);
  }
  uint8_t any = 0;
  for (int i = 0; i < kTileCells; ++i) any |= hits_nearby[i] | through[i];
  if (any == 0) return false;
  for (int i = 0; i < kTileCells; ++i) looks[i] = LookOf(hits[i], hits_nearby[i], through[i]);
  return true;
}

}  // namespace

Testimony::Testimony(const Pass& pass, const Lattice& lattice, std::string_view robot)
    : robot_(HashOf(robot)) {
  const SightCounts counts(pass, lattice);
  const std::vector<uint8_t> nearby = HitsNearby(counts);
  constexpr int kBlockBits = std::countr_zero<unsigned>(kBlockSideTiles);
  for (int row = 0; row < counts.height; row += kTileSide) {
    for (int column = 0; column < counts.width; column += kTileSide) {
      Tile tile;
      if (!FillLooks(counts, nearby, static_cast<size_t>(row) * counts.width + column, tile.looks))
        continue;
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
