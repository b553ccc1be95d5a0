#pragma once

#include <cstddef>

#include "core/map/distance_field.h"
#include "core/map/floor_plan.h"

namespace fleetloc {

// Rays in the frame and unit of the CastRays that gets them.
struct RayBatch {
  static constexpr size_t kCapacity = 256;

  // Each array must be set up to PaddedSize(size).
  size_t size = 0;
  // Whether they pass through specks; see DistanceField::kSpeckEntry.
  bool pass_specks = false;
  float x[kCapacity];
  float y[kCapacity];
  // Of unit length.
  float cos[kCapacity];
  float sin[kCapacity];
  float length[kCapacity];
};

// Shortens each ray, given in the field's cells, to where it enters the first occupied one. It
// leaps across open space by the distance field and goes from cell to cell near walls, so it never
// steps over a thin one.
void CastRays(const DistanceField& field, RayBatch& rays);

// Shortens each ray, given in metres from `origin`, to the first wall.
void CastRays(const IndexedFloorPlan& plan, const Point& origin, RayBatch& rays);

// One ray, in the map frame and in metres.
double CastRay(const DistanceField& field, const Pose& start, double max_range_m);

}  // namespace fleetloc
