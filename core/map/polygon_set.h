#pragma once

#include <vector>

#include "core/geometry/polygon.h"
#include "core/map/box_tree.h"

namespace fleetloc {

// The union of many polygons, none of them empty.
class PolygonSet {
 public:
  explicit PolygonSet(std::vector<Polygon> polygons);

  bool Contains(const Point& point) const;

 private:
  std::vector<Polygon> polygons_;
  BoxTree tree_;
};

}  // namespace fleetloc
