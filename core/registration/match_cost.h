#pragma once

#include <cstddef>

#include "core/geometry/pose.h"
#include "core/registration/descent.h"

namespace fleetloc {

// Patches in the base frame, each with the point of a surface that it is held against.
struct MatchedPatches {
  // More add little, and each costs a look-up.
  static constexpr size_t kCapacity = 96;

  size_t size = 0;
  // See Patches.
  float x_m[kCapacity] = {};
  float y_m[kCapacity] = {};
  float normal_x[kCapacity] = {};
  float normal_y[kCapacity] = {};
  float weights[kCapacity] = {};
  // In the local frame. The reliability is from 0, for a patch without a match, to 1.
  float surface_x_m[kCapacity] = {};
  float surface_y_m[kCapacity] = {};
  float reliability[kCapacity] = {};
};

PatchCost CostOfMatches(const MatchedPatches& matches, const Pose& local_from_base, double scale_m);

}  // namespace fleetloc
