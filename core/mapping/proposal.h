#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/map/layers.h"
#include "core/mapping/evidence.h"

namespace fleetloc {

struct ProposalRules {
  Quorum quorum = Quorum::kTwoRobots;
  // Only cells inside these change. Empty: all.
  std::span<const Polygon> areas;
  // For the grid once it has grown.
  size_t max_cells = SIZE_MAX;
};

// See ChangedCells in map.proto.
struct ChangedCells {
  bool any() const { return appeared + vanished + discovered > 0; }

  size_t appeared = 0;
  size_t vanished = 0;
  size_t discovered = 0;
};

// See GetMapChangesResponse in fleet.proto.
struct ChangedPatch {
  static constexpr double kSideM = 0.25;
  enum class Kind { kAppeared, kVanished };

  Point centre;
  Kind kind = Kind::kAppeared;
  float persistence = 0;
};

// The grid and the movability that the evidence gives, in the map's frame and on its lattice.
struct Proposal {
  // The most that Propose holds at once for each cell of the grid that it gives.
  static constexpr size_t kPeakBytesPerCell = 4;

  OccupancyGrid grid;
  std::vector<uint8_t> movability;
  ChangedCells changed;
  // Ordered by y and then x.
  std::vector<ChangedPatch> patches;
};

// No less than the cell count of the grid that Propose gives.
size_t MostProposedCells(const GridLayout& layout, const MapEvidence& evidence);

// `map` must have a grid on the evidence's lattice. If no cell changes, the proposal equals the
// map. Returns ResourceExhausted if the grid would grow past the limit.
absl::StatusOr<Proposal> Propose(const MapLayers& map, const MapEvidence& evidence,
                                 const ProposalRules& rules);

}  // namespace fleetloc
