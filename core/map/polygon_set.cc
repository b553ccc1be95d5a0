#include "core/map/polygon_set.h"

#include <utility>

namespace fleetloc {

PolygonSet::PolygonSet(std::vector<Polygon> polygons)
    : polygons_(std::move(polygons)), tree_(BoxTree::Around(polygons_)) {}

bool PolygonSet::Contains(const Point& point) const {
  bool inside = false;
  tree_.Query(
      point,
      [&](const Point& min, const Point& max) {
        return !inside && Region{min, max}.Contains(point);
      },
      [&](uint32_t i) { inside = inside || fleetloc::Contains(polygons_[i], point); });
  return inside;
}

}  // namespace fleetloc
