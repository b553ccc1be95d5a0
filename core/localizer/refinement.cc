#include "core/localizer/refinement.h"

namespace fleetloc {
namespace {

// Odometry and scan are never taken at quite the same instant.
constexpr Covariance kTimingJitter = Covariance::FromSigmas(0.01, 0.01);
// Two starts this close lead to the same alignment.
constexpr double kSameBasinM = 0.05;
constexpr double kSameBasinRad = 0.02;
// The rise in misfit that makes the odometry suspect, and the log-odds against its having failed.
constexpr double kWorsened = 0.03;
constexpr double kFailureCost = 4;
// The same against the particles' mean, which wanders along a corridor where odometry does not.
constexpr double kParticlesCost = 2;
// A start that is chosen for its fit has an edge by that alone, which weighting the prior offsets.
constexpr double kPriorWeight = 1.5;

struct Attempt {
  Refined refined;
  double cost = 0;
};

Attempt AlignFrom(const UpdateInput& input, double wall_depth_m, const GaussianPose& prior,
                  const Pose& start) {
  const DistanceField& walls = input.map.walls();
  const Alignment aligned =
      input.aligner.Align(walls, input.measurements.points(), prior, start, wall_depth_m);
  const Fit fit = FitScan(walls, input.measurements.distinct_beams(), aligned.map_from_base.mean,
                          AlignedTolerance(walls));
  return {
      {aligned.map_from_base, fit, aligned.wall_depth_change_m},
      kPriorWeight * aligned.prior_cost + Evidence(fit) * MisfitInCrowd(fit, input.crowd_share)};
}

}  // namespace

Refined Refine(const Hypothesis& hypothesis, const UpdateInput& input,
               const GaussianPose& predicted) {
  const GaussianPose particles = hypothesis.filter.estimate();
  // The particles may know more: of other sensors, or of other places if there are no rivals.
  const bool particles_lead =
      hypothesis.filter_updated && (input.measurements.has_markers() ||
                                    (!input.searchable && IsJump(predicted.mean, particles.mean)));
  GaussianPose prior = particles_lead ? particles : predicted;
  prior.covariance = prior.covariance + (input.movement.IsKnown()
                                             ? kTimingJitter
                                             : Covariance::FromSigmas(Movement::kUnknownSigmaM,
                                                                      Movement::kUnknownSigmaRad));

  Attempt best = AlignFrom(input, hypothesis.wall_depth_m, prior, prior.mean);
  const auto consider = [&](const Pose& prior_mean, const Pose& start, double extra_cost) {
    if (Within(start, best.refined.map_from_base.mean, kSameBasinM, kSameBasinRad)) return;
    Attempt other =
        AlignFrom(input, hypothesis.wall_depth_m, {prior_mean, prior.covariance}, start);
    other.cost += extra_cost;
    if (other.cost < best.cost) best = other;
  };
  if (hypothesis.filter_updated) consider(prior.mean, particles.mean, kParticlesCost);
  if (best.refined.fit.misfit > hypothesis.fit.misfit + kWorsened) {
    // The wheels spun in place, or the robot rolled the other way.
    const Pose& last = hypothesis.map_from_base.mean;
    const Pose& moved = input.movement.moved;
    for (const Pose& start : {last, last * Pose{-moved.x_m, -moved.y_m, moved.yaw_rad}}) {
      consider(start, start, kFailureCost);
    }
  }
  return best.refined;
}

}  // namespace fleetloc
