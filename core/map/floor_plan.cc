#include "core/map/floor_plan.h"

#include <algorithm>
#include <cmath>

namespace fleetloc {
namespace {

// The distance along a ray to `wall`, if that is less than `range_m`; else `range_m`.
double ShortenedBy(const Wall& wall, const Point& start, const Point& direction, double range_m) {
  const Point a{wall[0].x_m - start.x_m, wall[0].y_m - start.y_m};
  const Point b{wall[1].x_m - start.x_m, wall[1].y_m - start.y_m};
  // Two walls get the same side for the corner that they share, so no ray slips between them.
  const double a_left_m = direction.x_m * a.y_m - direction.y_m * a.x_m;
  const double b_left_m = direction.x_m * b.y_m - direction.y_m * b.x_m;
  if (a_left_m * b_left_m > 0 || a_left_m == b_left_m) return range_m;
  const double along_m = (a.x_m * b.y_m - a.y_m * b.x_m) / (b_left_m - a_left_m);
  return along_m >= 0 ? std::min(along_m, range_m) : range_m;
}

std::vector<Wall> WallsOf(const FloorPlan& plan) {
  std::vector<Wall> walls;
  ForEachWall(plan, [&](const Wall& wall) { walls.push_back(wall); });
  return walls;
}

}  // namespace

bool IsFree(const FloorPlan& plan, const Point& point) {
  return Contains(plan.boundary, point) &&
         std::ranges::none_of(plan.blocks,
                              [&](const Polygon& block) { return Contains(block, point); });
}

double CastRay(const FloorPlan& plan, const Pose& start, double max_range_m) {
  const Point direction{std::cos(start.yaw_rad), std::sin(start.yaw_rad)};
  double range_m = max_range_m;
  ForEachWall(plan, [&](const Wall& wall) {
    range_m = ShortenedBy(wall, start.position(), direction, range_m);
  });
  return range_m;
}

IndexedFloorPlan::IndexedFloorPlan(const FloorPlan& plan)
    : boundary_(plan.boundary),
      blocks_(plan.blocks),
      walls_(WallsOf(plan)),
      wall_tree_(BoxTree::Around(walls_)) {}

bool IndexedFloorPlan::IsFree(const Point& point) const {
  return Contains(boundary_, point) && !blocks_.Contains(point);
}

double IndexedFloorPlan::CastRay(const Pose& start, double max_range_m) const {
  return CastRay(start.position(), {std::cos(start.yaw_rad), std::sin(start.yaw_rad)}, max_range_m);
}

double IndexedFloorPlan::CastRay(const Point& start, const Point& direction,
                                 double max_range_m) const {
  // Keeps a wall on its box's edge from being lost to rounding.
  constexpr double kSlackM = 1e-6;
  // So few walls are quicker to try than to look up.
  constexpr size_t kFewWalls = 24;
  double range_m = max_range_m;
  if (walls_.size() <= kFewWalls) {
    for (const Wall& wall : walls_) range_m = ShortenedBy(wall, start, direction, range_m);
    return range_m;
  }
  wall_tree_.Query(
      start,
      [&](const Point& min, const Point& max) {
        // Separating axes: x, y and the ray's normal.
        const Point half{(max.x_m - min.x_m) / 2 + kSlackM, (max.y_m - min.y_m) / 2 + kSlackM};
        const Point reach{direction.x_m * range_m / 2, direction.y_m * range_m / 2};
        const Point gap{(min.x_m + max.x_m) / 2 - start.x_m - reach.x_m,
                        (min.y_m + max.y_m) / 2 - start.y_m - reach.y_m};
        return std::abs(gap.x_m) <= half.x_m + std::abs(reach.x_m) &&
               std::abs(gap.y_m) <= half.y_m + std::abs(reach.y_m) &&
               std::abs(direction.x_m * gap.y_m - direction.y_m * gap.x_m) <=
                   half.x_m * std::abs(direction.y_m) + half.y_m * std::abs(direction.x_m);
      },
      [&](uint32_t i) { range_m = ShortenedBy(walls_[i], start, direction, range_m); });
  return range_m;
}

}  // namespace fleetloc
