#pragma once

#include <cstdint>

#include "core/geometry/pose.h"

namespace fleetloc {

// What a beam says about a pose. Only one that passes through a wall says that the pose is wrong.
enum class BeamClass : uint8_t { kHit, kBlocked, kThroughWall, kUnmapped };

// In the base frame.
struct ClassifiedBeam {
  Point end;
  BeamClass beam_class = BeamClass::kHit;
  // For kThroughWall: where it enters the first wall.
  Point crossing;
};

}  // namespace fleetloc
