#pragma once

#include <span>

#include "core/geometry/pose_span.h"
#include "core/map/distance_field.h"
#include "core/map/floor_plan.h"
#include "core/sensor/beams.h"

namespace fleetloc {
namespace v1 {
class ScanOptions;
}

// Scores each range against the one that casting the beam predicts, as a mixture of a correct
// reading, one cut short, no return and a random one (Probabilistic Robotics, section 6.3). With
// the first part alone it is the plain Gaussian model, which is not truncated.
class BeamModel {
 public:
  // The weights sum to 1.
  struct Mixture {
    double hit = 0;
    double cut_short = 0;
    double no_return = 0;
    double random = 0;
    double sigma_m = 0;
    double lambda_per_m = 0;
  };

  explicit BeamModel(const v1::ScanOptions& options);

  // Of one reading, where the map predicts `expected_m`.
  double Density(double range_m, double expected_m, double max_range_m) const;

  // Each adds `exponent` times the beams' log-likelihood at each pose to its entry in
  // `log_likelihoods`, which is padded like the poses.
  void AddLogLikelihoods(const DistanceField& walls, std::span<const Beam> beams, double exponent,
                         PoseSpan map_from_base, float* log_likelihoods) const;
  void AddLogLikelihoods(const IndexedFloorPlan& walls, std::span<const Beam> beams,
                         double exponent, PoseSpan map_from_base, float* log_likelihoods) const;

 private:
  Mixture mixture_;
};

}  // namespace fleetloc
