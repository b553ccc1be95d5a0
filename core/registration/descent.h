#pragma once

#include <array>

#include "absl/functional/function_ref.h"
#include "core/geometry/pose.h"

namespace fleetloc {

// How patches lie on some surfaces at one pose, with a Gauss-Newton model of their cost.
//
// A patch costs half its squared distance from a surface. The cost levels off beyond a scale
// (Geman-McClure), so that patches of other things do not pull.
struct PatchCost {
  // The weight of the patches that lie on a surface, and of those of them that can be relied on.
  double agreement = 0;
  double support = 0;
  // In x, y and yaw. The Hessian is symmetric, so it is held like a covariance.
  double gradient[3] = {};
  Covariance hessian;
  // The sums of each patch's pull, and of that times its squared distance from the base.
  double pull = 0;
  double leverage = 0;
  // How far the patches lie behind their surfaces, on average.
  double overshoot_m = 0;
};

// Patches, and what they are held against.
struct Surfaces {
  absl::FunctionRef<PatchCost(const Pose&, double scale_m)> cost;
  // The weight of all the patches, and of a typical one.
  double weight = 0;
  double patch_weight = 1;
  // How far a patch typically lies from its surface, and how far the first steps reach.
  double sigma_m = 0;
  double reach_m = 0;
  // An error of the prior that does not add up from one alignment to the next, such as that of
  // timing. It lets the patches move the pose, and leaves alone what they do not fix.
  Covariance slack;
};

struct Alignment {
  GaussianPose pose;
  // How unlikely the prior makes this pose, as a negative log-density; 0 at the prior's mean.
  double prior_cost = 0;
  // The share of an error of the prior that stays in the pose, as a matrix by columns. It is the
  // identity in directions that the patches do not fix, and zero in those that they do.
  std::array<double, 9> prior_share = {1, 0, 0, 0, 1, 0, 0, 0, 1};
  // The share of the patches' weight that lies on the surfaces.
  double agreement = 0;
  double overshoot_m = 0;
};

// Goes from `start` to the nearest best fit of patches and prior. The prior has heavy tails, so a
// clear scan overrules a slip. In a direction that the patches do not fix, such as along a bare
// corridor, the prior's mean and variance stay.
Alignment Descend(const Surfaces& surfaces, const GaussianPose& prior, const Pose& start);

}  // namespace fleetloc
