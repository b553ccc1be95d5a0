#pragma once

#include <array>
#include <vector>

#include "core/geometry/polygon.h"
#include "core/map/box_tree.h"
#include "core/map/polygon_set.h"

namespace fleetloc {

using Wall = std::array<Point, 2>;

// Walls as exact lines. The free space is inside the boundary and outside every block.
struct FloorPlan {
  Polygon boundary;
  std::vector<Polygon> blocks;
};

template <typename Visit>
void ForEachWall(const Polygon& polygon, Visit visit) {
  for (size_t i = 0; i < polygon.size(); ++i) {
    visit(Wall{polygon[i == 0 ? polygon.size() - 1 : i - 1], polygon[i]});
  }
}

template <typename Visit>
void ForEachWall(const FloorPlan& plan, Visit visit) {
  ForEachWall(plan.boundary, visit);
  for (const Polygon& block : plan.blocks) ForEachWall(block, visit);
}

bool IsFree(const FloorPlan& plan, const Point& point);

// The distance from `start`'s position along its heading to the first wall, or `max_range_m`.
double CastRay(const FloorPlan& plan, const Pose& start, double max_range_m);

// Answers as IsFree and CastRay do, without looking at every wall. Immutable.
class IndexedFloorPlan {
 public:
  explicit IndexedFloorPlan(const FloorPlan& plan);

  bool IsFree(const Point& point) const;
  double CastRay(const Pose& start, double max_range_m) const;
  // `direction` has length 1.
  double CastRay(const Point& start, const Point& direction, double max_range_m) const;

  const std::vector<Wall>& walls() const { return walls_; }
  const BoxTree& wall_tree() const { return wall_tree_; }

 private:
  Polygon boundary_;
  PolygonSet blocks_;
  std::vector<Wall> walls_;
  BoxTree wall_tree_;
};

}  // namespace fleetloc
