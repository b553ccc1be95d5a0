#pragma once

#include "core/belief/hypothesis.h"
#include "core/localizer/correction.h"

namespace fleetloc {

// The textbook update: moves the particles by the wheels and, past the gate, weighs and resamples
// them. Returns whether it weighed them.
bool UpdateCloud(Cloud& cloud, const CorrectionInput& input, const Random& random, Stages* stages);

}  // namespace fleetloc
