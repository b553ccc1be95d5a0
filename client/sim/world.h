#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/base/random.h"
#include "core/map/layers.h"

namespace fleetloc::sim {

// A floor as it really is, which a map only approximates.
struct World {
  // Absent: an open field inside `bounds`.
  std::optional<FloorPlan> building;
  // Blocks that someone may move after the floor was mapped.
  std::vector<Polygon> racks;
  std::vector<Landmark> landmarks;
  std::vector<Zone> zones;
  Region bounds;
  // Two or more waypoints with a clear way from each to the next, and from the last to the first.
  std::vector<Point> tour;
};

// The building with its racks; no walls at all for an open field.
FloorPlan WallsOf(const World& world);

// A map with the walls as exact lines.
MapLayers ExactMapOf(const World& world);

// A map with the walls in cells, for a world with a building. With no yaw, a wall along an axis is
// off by one amount, of up to half a cell, over its whole length. A grid that is turned against the
// building, as most mapping runs leave it, draws walls as staircases that are right on average.
MapLayers GridMapOf(const World& world, double resolution_m = 0.05, double grid_yaw_rad = 0);

// `share` of the racks, chosen by `seed`, in turn removed and moved by up to half a metre.
World WithRacksChanged(World world, double share, uint64_t seed);

double TourLengthM(const World& world);

// The pose after driving `distance_m` of the tour, laps included.
Pose PoseOnTour(const World& world, double distance_m);

// Any heading, and any place with room for a robot and a clear way to the tour.
Pose RandomFreePose(const World& world, Random& random);

// Where a robot that is off the tour gets back on: straight to `entry`, then to waypoint `next`.
struct TourEntry {
  Point entry;
  size_t next = 0;
};

// The nearest that is in sight; of two ways along one line, the one that `pose` faces.
std::optional<TourEntry> NearestTourEntry(const std::vector<Point>& tour,
                                          const IndexedFloorPlan& walls, const Pose& pose);

}  // namespace fleetloc::sim
