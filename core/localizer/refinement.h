#pragma once

#include "core/localizer/hypothesis.h"

namespace fleetloc {

struct Refined {
  GaussianPose map_from_base;
  Fit fit;
  double wall_depth_change_m = 0;
};

// Aligns the update's scan, starting from the `predicted` pose. Alignment is local, so it also
// starts from where the particles went and, if the fit has worsened, from where wheels commonly
// fail; the start that explains the beams best wins. `hypothesis` still has its last pose and fit.
Refined Refine(const Hypothesis& hypothesis, const UpdateInput& input,
               const GaussianPose& predicted);

}  // namespace fleetloc
