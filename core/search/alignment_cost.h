#pragma once

#include "core/geometry/pose.h"
#include "core/map/distance_field.h"
#include "core/sensor/beams.h"

namespace fleetloc {

// The cost of a scan at one pose, and its Gauss-Newton model in the distance field's x, y and yaw.
struct AlignmentCost {
  double cost = 0;
  double gradient[3] = {};
  // Symmetric, so it is held like a covariance.
  Covariance hessian;
  // How far the points lie behind their walls on average, with the wall depth added.
  double overshoot_m = 0;
};

// Each point costs its weight times half its squared distance from a wall, interpolated between
// cells. The cost levels off at half of `scale_m` squared (Geman-McClure), so that points on
// unmapped things do not pull. A drawn map is taken to have its walls `wall_depth_m` behind their
// surface.
AlignmentCost EvaluateAlignment(const DistanceField& walls, const WeightedPoints& points,
                                const Pose& map_from_base, double wall_depth_m, double scale_m);

// Writes a point's weight if it lies in free space and further from every wall than `constant_m`
// plus `per_m` of its range, and else zero.
void MarkPointsInOpen(const DistanceField& walls, const WeightedPoints& points,
                      const Pose& map_from_base, double constant_m, double per_m, float* marks);

}  // namespace fleetloc
