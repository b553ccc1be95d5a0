#pragma once

#include <vector>

#include "core/geometry/region.h"
#include "fleetloc/v1/fleet.pb.h"

namespace fleetloc::cli {

// Changed patches that lie close together.
struct ChangedPlace {
  Region box;
  int appeared_patches = 0;
  int vanished_patches = 0;
};

// The largest first. Each box holds its patches whole, and its sides are multiples of 0.5 m.
std::vector<ChangedPlace> FindChangedPlaces(const v1::GetMapChangesResponse& changes);

}  // namespace fleetloc::cli
