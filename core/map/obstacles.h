#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/map/occupancy_grid.h"

namespace fleetloc {

// The cells of the obstacles that are under half a metre across. Linear in the cell count.
std::vector<CellPosition> FindSpecks(const OccupancyGrid& grid);

// The grid with its faint walls occupied, or nothing if it has none. They are all that a
// scaled-down image has left of most walls.
std::optional<OccupancyGrid> WithFaintWalls(const OccupancyGrid& grid);

// The next two go by the walls that have no movability, so that what robots add to a map does not
// change how the rest is read.

// The grid with the outer layer peeled off its walls, or nothing unless nearly all of them are
// three cells thick or more. A mapping run with poor poses, or a map that was blurred or inflated,
// smears each surface to both sides.
std::optional<OccupancyGrid> Unsmeared(const OccupancyGrid& grid,
                                       std::span<const uint8_t> movability = {});

// Whether the walls are as smooth as those of a drawing, and not ragged like those of a mapping
// run. A drawn wall's surface is at its edge; a mapped one's lies somewhere inside its cells.
bool IsDrawn(const OccupancyGrid& grid, std::span<const uint8_t> movability = {});

// The grid with the inside of its solid blocks unknown, or nothing if it has none. An end point
// inside a block then has a surface to be drawn back to. Unless the grid is `drawn`, walls under
// 0.3 m stay whole.
std::optional<OccupancyGrid> Hollowed(const OccupancyGrid& grid, bool drawn);

}  // namespace fleetloc
