#pragma once

#include <span>
#include <vector>

#include "core/geometry/pose.h"
#include "core/geometry/region.h"

namespace fleetloc {

// The last vertex joins the first.
using Polygon = std::vector<Point>;

// By the even-odd rule.
bool Contains(const Polygon& polygon, const Point& point);

// `points` must not be empty.
Region BoundingBox(std::span<const Point> points);

Polygon Rectangle(const Point& min, const Point& max);

}  // namespace fleetloc
