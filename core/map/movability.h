#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/map/layers.h"

// How far what stands in a cell is expected to move, in percent.
namespace fleetloc {

// The steps by which a cell learns it. A wall that robots have drawn on unmapped floor is as good
// as a surveyed one; its mark only tells the two apart.
inline constexpr uint8_t kDiscovered = 1;
inline constexpr uint8_t kNearAChange = 40;
inline constexpr uint8_t kChangedOnce = 70;
inline constexpr uint8_t kWhollyMovable = 100;

// A wall that is not suspect holds the frame: it stays as it is, cell for cell, until robots see
// through it. A suspect one is redrawn when they see it a cell away, and a loose one wherever they
// see it.
constexpr bool IsSuspect(uint8_t movability) { return movability >= kNearAChange; }
constexpr bool IsLoose(uint8_t movability) { return movability >= kChangedOnce; }

// A number for each movability.
using MovabilityTable = std::array<float, kWhollyMovable + 1>;

// How much a surface counts in alignment, against 1 for one that has never moved.
const MovabilityTable& AlignmentWeights();

// For each cell, the movability of the wall that a return there would be matched with: what the map
// has learned, overruled by its drawn areas. Far from every wall it is kWhollyMovable. Empty if the
// map has nothing movable. `grid` has the layout of the map's own, if there is one.
std::vector<uint8_t> MovabilityOfNearestWalls(const MapLayers& map, const OccupancyGrid& grid);

}  // namespace fleetloc
