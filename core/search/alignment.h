#pragma once

#include "core/geometry/pose.h"
#include "core/map/distance_field.h"
#include "core/sensor/beams.h"

namespace fleetloc {

struct Alignment {
  GaussianPose map_from_base;
  // The negative log-posterior, to compare alignments of the same scan and prior.
  double cost = 0;
};

// Moves the pose from `start` to the nearest best fit of scan and prior, finer than a cell. The
// prior has heavy tails, so a clear scan overrules a slip. In a direction that the scan does not
// fix, such as along a bare corridor, the prior's mean and variance stay.
Alignment Align(const DistanceField& walls, const WeightedPoints& points, const GaussianPose& prior,
                const Pose& start);

}  // namespace fleetloc
