#include "core/geometry/polygon.h"

#include <algorithm>

namespace fleetloc {

bool Contains(const Polygon& polygon, const Point& point) {
  if (polygon.empty()) return false;
  bool inside = false;
  Point from = polygon.back();
  for (const Point& to : polygon) {
    if ((from.y_m > point.y_m) != (to.y_m > point.y_m)) {
      const double along = (point.y_m - from.y_m) / (to.y_m - from.y_m);
      inside ^= point.x_m < from.x_m + along * (to.x_m - from.x_m);
    }
    from = to;
  }
  return inside;
}

Region BoundingBox(std::span<const Point> points) {
  Region box{.min = points.front(), .max = points.front()};
  for (const Point& point : points) {
    box.min = {std::min(box.min.x_m, point.x_m), std::min(box.min.y_m, point.y_m)};
    box.max = {std::max(box.max.x_m, point.x_m), std::max(box.max.y_m, point.y_m)};
  }
  return box;
}

Polygon Rectangle(const Point& min, const Point& max) {
  return {min, {max.x_m, min.y_m}, max, {min.x_m, max.y_m}};
}

}  // namespace fleetloc
