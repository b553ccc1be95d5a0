#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/map/layers.h"
#include "core/mapping/cell_evidence.h"
#include "core/mapping/lattice.h"
#include "core/mapping/testimony.h"

namespace fleetloc {

// What robots have seen of one block of 128 by 128 cells, where that differs from the map. It takes
// memory only there.
//
// `key` is the block's own in every call, and `map` must have a grid on the block's lattice.
class EvidenceBlock {
 public:
  static constexpr size_t kMaxBytes = 80 << 10;

  using Tile = std::array<CellEvidence, kTileCells>;

  // Returns whether anything has changed.
  bool Add(const BlockKey& key, const Testimony& testimony, const MapLayers& map);
  // Forgets what the map shows by now. Returns whether anything has changed.
  bool Prune(const BlockKey& key, const MapLayers& map);

  // Forgets what was said, and goes on listening where there was news. Evidence that is gathered
  // again then includes what robots said for the map before the first one spoke against it.
  void Blank();

  bool empty() const { return tiles_.empty(); }
  size_t MemoryBytes() const;

  // Not compressed. Every later release reads it.
  std::string Serialize() const;
  static absl::StatusOr<EvidenceBlock> Parse(std::string_view bytes);

  // By their numbers in the block.
  const std::map<uint8_t, Tile>& tiles() const { return tiles_; }

 private:
  std::map<uint8_t, Tile> tiles_;
};

using MapEvidence = std::map<BlockKey, EvidenceBlock>;

}  // namespace fleetloc
