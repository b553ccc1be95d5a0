#pragma once

#include <cstddef>

#include "core/map/distance_field.h"

namespace fleetloc {

// Rays in a distance field's frame, in cells.
struct RayBatch {
  static constexpr size_t kCapacity = 256;

  // Each array must be set up to PaddedSize(size).
  size_t size = 0;
  // Whether they pass through specks; see DistanceField::kSpeckEntry.
  bool pass_specks = false;
  float column[kCapacity];
  float row[kCapacity];
  // Of unit length.
  float cos[kCapacity];
  float sin[kCapacity];
  float length[kCapacity];
};

// Shortens each ray to where it enters the first occupied cell. It leaps across open space by the
// distance field and goes from cell to cell near walls, so it never steps over a thin one.
void CastRays(const DistanceField& field, RayBatch& rays);

// One ray, in the map frame and in metres.
double CastRay(const DistanceField& field, const Pose& start, double max_range_m);

}  // namespace fleetloc
