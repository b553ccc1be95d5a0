#pragma once

#include <optional>
#include <span>

#include "core/geometry/pose_span.h"
#include "core/map/box_tree.h"

namespace fleetloc {

// One sighting and how far it may err. A misfit is its squared error in standard deviations.
struct SightingFit {
  // The least misfit to any of `landmarks`, which `tree` indexes, or `limit` if none is below it.
  double LeastMisfit(const Pose& map_from_base, std::span<const Point> landmarks,
                     const BoxTree& tree, double limit) const;

  // The same for many poses, by trying every landmark. `misfits` is padded like the poses.
  void LeastMisfits(PoseSpan map_from_base, std::span<const Point> landmarks, double limit,
                    float* misfits) const;

  // Whether a landmark at `distance_m`, give or take `slack_m`, can fit within `sigmas`.
  bool RangeMayFit(double distance_m, double slack_m, double sigmas) const;

  std::optional<double> range_m;
  std::optional<double> bearing_rad;
  double range_sigma_m = 0;
  double bearing_sigma_rad = 0;
};

// Adds log(floor + (1 - floor) exp(-misfit / 2)). Both arrays are padded.
void AddFlooredLogFits(const float* misfits, size_t count, double floor, float* log_likelihoods);

}  // namespace fleetloc
