#pragma once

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

// A loose wall is redrawn wherever robots see it. Any other stays where it is, cell for cell, until
// they see through it. Those hold the frame.
constexpr bool IsLoose(uint8_t movability) { return movability > 50; }

// How much a surface counts in alignment, against 1 for one that has never moved.
float WeightOf(uint8_t movability);

// For each cell of `layout`, what the map has learned, overruled by its drawn areas. Empty if it
// has neither. The layout is the grid's, if the map has one.
std::vector<uint8_t> MovabilityOf(const MapLayers& map, const GridLayout& layout);

}  // namespace fleetloc
