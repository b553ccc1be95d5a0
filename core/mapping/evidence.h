#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "core/map/layers.h"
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

  // Returns whether anything has changed.
  bool Add(const BlockKey& key, const Testimony& testimony, const MapLayers& map);
  // Forgets what the map shows by now. Returns whether anything has changed.
  bool Prune(const BlockKey& key, const MapLayers& map);

  bool empty() const;
  size_t MemoryBytes() const;

  // Not compressed. Every later release reads it.
  std::string Serialize() const;
  static absl::StatusOr<EvidenceBlock> Parse(std::string_view bytes);
};

using MapEvidence = std::map<BlockKey, EvidenceBlock>;

}  // namespace fleetloc
