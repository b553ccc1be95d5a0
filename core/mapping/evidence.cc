#include "core/mapping/evidence.h"

#include <algorithm>
#include <cstdlib>
#include <ranges>

#include "core/map/movability.h"

namespace fleetloc {
namespace {

// A serialized block is this byte, and for each tile its number and four planes of one byte a cell.
constexpr char kBlockFormat = 1;
constexpr size_t kSerializedTileBytes = 1 + 4 * kTileCells;

// Holds what is said of one tile against the map.
class NewsTest {
 public:
  NewsTest(const MapLayers& map, const OccupancyGrid& grid, const Lattice& lattice,
           const LatticeCell& corner)
      : grid_(grid),
        movability_(map.movability),
        match_cells_(lattice.match_cells()),
        column_(Narrowed(corner.column - lattice.first().column)),
        row_(Narrowed(corner.row - lattice.first().row)) {}

  bool HasNews(const Testimony::Tile& tile) const {
    return AnyCell([&](int i) {
      const int vote = tile.looks[i].vote();
      return tile.looks[i].in_view() && std::abs(vote) >= Look::kFirmVote &&
             IsNews(i, vote > 0 ? Verdict::kOccupied : Verdict::kFree);
    });
  }

  bool HasNews(const EvidenceBlock::Tile& tile) const {
    return AnyCell(
        [&](int i) { return IsNews(i, tile[i].Latest()) || IsNews(i, tile[i].settled); });
  }

 private:
  // Still off every grid if it was.
  static int Narrowed(int64_t cells) { return std::clamp<int64_t>(cells, -1'000'000, 1'000'000); }

  static bool AnyCell(const auto& holds) {
    return std::ranges::any_of(std::views::iota(0, kTileCells), holds);
  }

  bool IsNews(int cell, Verdict verdict) const {
    if (verdict == Verdict::kNone) return false;
    const int column = column_ + cell % kTileSide;
    const int row = row_ + cell / kTileSide;
    if (verdict == Verdict::kFree) return grid_.At(column, row) != Cell::kFree;
    const bool suspect = !movability_.empty() && grid_.layout.Contains(column, row) &&
                         IsSuspect(movability_[grid_.layout.Index(column, row)]);
    const int radius = suspect ? 0 : match_cells_;
    for (int up = -radius; up <= radius; ++up) {
      for (int right = -radius; right <= radius; ++right) {
        if (IsWall(grid_.At(column + right, row + up))) return false;
      }
    }
    return true;
  }

  const OccupancyGrid& grid_;
  const std::vector<uint8_t>& movability_;
  const int match_cells_;
  const int column_;
  const int row_;
};

}  // namespace

bool EvidenceBlock::Add(const BlockKey& key, const Testimony& testimony, const MapLayers& map) {
  if (!map.grid) return false;
  const Lattice lattice(map.grid->layout);
  bool changed = false;
  for (const Testimony::Tile& said : testimony.TilesOf(key)) {
    const NewsTest test(map, *map.grid, lattice, key.CornerOf(said.number));
    if (!tiles_.contains(said.number) && !test.HasNews(said)) continue;
    Tile& tile = tiles_[said.number];
    const Tile before = tile;
    for (int i = 0; i < kTileCells; ++i) tile[i].Add(said.looks[i], testimony.robot());
    changed |= tile != before;
    if (!test.HasNews(tile) && test.HasNews(before)) tiles_.erase(said.number);
  }
  return changed;
}

bool EvidenceBlock::Prune(const BlockKey& key, const MapLayers& map) {
  if (!map.grid) return false;
  const Lattice lattice(map.grid->layout);
  return std::erase_if(tiles_, [&](const auto& entry) {
           return !NewsTest(map, *map.grid, lattice, key.CornerOf(entry.first))
                       .HasNews(entry.second);
         }) > 0;
}

void EvidenceBlock::Blank() {
  for (auto& [number, tile] : tiles_) tile = {};
}

size_t EvidenceBlock::MemoryBytes() const {
  constexpr size_t kBytesPerNode = 64;
  return kBytesPerNode + tiles_.size() * (kBytesPerNode + sizeof(Tile));
}

std::string EvidenceBlock::Serialize() const {
  std::string bytes(1, kBlockFormat);
  bytes.reserve(1 + tiles_.size() * kSerializedTileBytes);
  for (const auto& [number, tile] : tiles_) {
    bytes.push_back(number);
    for (const CellEvidence& cell : tile) bytes.push_back(cell.robot & 0xFF);
    for (const CellEvidence& cell : tile) bytes.push_back(cell.robot >> 8);
    for (const CellEvidence& cell : tile) {
      bytes.push_back((cell.tally + CellEvidence::kLargestTally) |
                      static_cast<int>(cell.previous) << 4 | static_cast<int>(cell.settled) << 6);
    }
    for (const CellEvidence& cell : tile) bytes.push_back(cell.hits);
  }
  return bytes;
}

absl::StatusOr<EvidenceBlock> EvidenceBlock::Parse(std::string_view bytes) {
  const auto damaged = [] {
    return absl::DataLossError("a block of map evidence is damaged, or from a later release");
  };
  if (!bytes.starts_with(kBlockFormat) || bytes.size() % kSerializedTileBytes != 1)
    return damaged();
  EvidenceBlock block;
  for (bytes.remove_prefix(1); !bytes.empty(); bytes.remove_prefix(kSerializedTileBytes)) {
    const auto number = static_cast<uint8_t>(bytes[0]);
    if (number >= kBlockSideTiles * kBlockSideTiles) return damaged();
    Tile& tile = block.tiles_[number];
    for (int i = 0; i < kTileCells; ++i) {
      const auto plane = [&](int index) -> uint8_t { return bytes[1 + index * kTileCells + i]; };
      const int tally = (plane(2) & 15) - CellEvidence::kLargestTally;
      const int previous = plane(2) >> 4 & 3;
      const int settled = plane(2) >> 6;
      if (tally > CellEvidence::kLargestTally ||
          std::max(previous, settled) > static_cast<int>(Verdict::kOccupied) ||
          plane(3) > CellEvidence::kMostHits) {
        return damaged();
      }
      tile[i] =
          CellEvidence{static_cast<uint16_t>(plane(0) | plane(1) << 8), static_cast<int8_t>(tally),
                       static_cast<Verdict>(previous), static_cast<Verdict>(settled), plane(3)};
    }
  }
  return block;
}

}  // namespace fleetloc
