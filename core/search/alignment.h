#pragma once

#include <vector>

#include "core/geometry/pose.h"
#include "core/map/distance_field.h"
#include "core/sensor/beams.h"

namespace fleetloc {

struct Alignment {
  GaussianPose map_from_base;
  // How unlikely the prior makes this pose, as a negative log-density; 0 at the prior's mean.
  double prior_cost = 0;
  // What this scan would add to the wall depth.
  double wall_depth_change_m = 0;
};

// Finds the pose at which a scan lies best on the map, finer than a cell. Reuse one to spare the
// allocations.
class Aligner {
 public:
  // Goes from `start` to the nearest best fit of scan and prior. The prior has heavy tails, so a
  // clear scan overrules a slip. In a direction that the scan does not fix, such as along a bare
  // corridor, the prior's mean and variance stay.
  //
  // `wall_depth_m` is how far behind their surfaces a drawn map has its walls.
  Alignment Align(const DistanceField& walls, const WeightedPoints& points,
                  const GaussianPose& prior, const Pose& start, double wall_depth_m = 0);

 private:
  WeightedPoints WithoutUnmappedThings(const DistanceField& walls, const WeightedPoints& points,
                                       const GaussianPose& map_from_base);

  std::vector<float> in_open_;
  std::vector<float> weights_;
};

}  // namespace fleetloc
