#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/search/search_grid.h"

// The search's inner loops. A point costs its distance from a wall, less the slack by which a box
// of poses can move it, and kMaxPointCost at most. A box's cost is thus a lower bound for its
// poses.
namespace fleetloc {

inline constexpr int kMaxPointCost = 6;
inline constexpr size_t kMaxSearchPoints = 64;

// A scan at one heading, as offsets into one of the search grid's tables.
struct ScanOffsets {
  size_t size = 0;
  int32_t offsets[kMaxSearchPoints];
  int32_t slacks[kMaxSearchPoints];
};

// Writes the costs of the strip's blocks, which saturate at 255, and returns a bit for each that is
// at most `max_cost`. `minima` is the place of the strip's first block in block_minima().
uint32_t ScoreStrip(const uint8_t* minima, const SearchGrid::Strip& strip, const ScanOffsets& scan,
                    uint8_t max_cost, uint8_t* costs);

// Writes two costs for each of `count` cells, given by their index in `distances`: its own, and
// that of the cell `gap` (at most 3) to its right. Both arrays are padded, `cells` with valid
// indices. Costs above `max_cost` may come out lower, but above it.
void ScoreCellPairs(const uint8_t* distances, const int32_t* cells, size_t count, int gap,
                    const ScanOffsets& scan, int max_cost, int32_t* costs);

}  // namespace fleetloc
