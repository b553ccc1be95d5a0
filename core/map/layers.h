#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/geometry/polygon.h"
#include "core/geometry/region.h"
#include "core/map/floor_plan.h"
#include "core/map/occupancy_grid.h"

namespace fleetloc {

struct Landmark {
  std::optional<uint32_t> id;
  Point position;
};

struct Zone {
  std::string kind;
  Polygon area;
};

// A map's content as users give it; see Map in map.proto.
struct MapLayers {
  std::optional<OccupancyGrid> grid;
  std::optional<FloorPlan> floor_plan;
  std::vector<Landmark> landmarks;
  std::vector<Zone> zones;
  std::optional<Region> bounds;
  // Empty, or a percentage for each cell of the grid.
  std::vector<uint8_t> movability;
  std::vector<Polygon> movable_areas;
  std::vector<Polygon> fixed_areas;
};

}  // namespace fleetloc
