#include "core/localizer/hypothesis.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/tune.h"
#include "core/search/places.h"
#include "fleetloc/v1/options.pb.h"

namespace fleetloc {
namespace {

using Source = Movement::Source;

// Parked odometry jitters by less than this in an update, in metres plus radians.
constexpr double kStillExtent = 0.001;
// Odometry lags the scans, so the robot may still be moving for the first few.
constexpr uint32_t kUpdatesToSettle = 3;
// A parked robot that seems this far off was pushed, or its gyro has drifted.
constexpr double kPushedM = 0.02;
constexpr double kPushedRad = 0.005;

// What an update may hide when its odometry is missing or has jumped.
constexpr Covariance kUnknownMotion = Covariance::FromSigmas(0.15, 0.15);
// Odometry and scan are never taken at quite the same instant.
TUNE(kJitterM, 0.01);
TUNE(kJitterRad, 0.01);

// Two poses this close lead to the same alignment.
TUNE(kSameBasinM, 0.05);
TUNE(kSameBasinRad, 0.02);

TUNE(kStrayM, 0.3);
TUNE(kLurchM, 0.1);
TUNE(kLurchRad, 0.1);
TUNE(kWorse, 0.03);
TUNE(kUsePrior, 1.5);
TUNE(kStrayRad, 0.15);

GaussianPose HeaviestCluster(const ParticleFilter& filter) {
  return {filter.report().heaviest.mean, filter.report().heaviest.covariance};
}

Injection InjectionFor(const UpdateInput& input) {
  switch (input.filter.options.recovery().method()) {
    case v1::RecoveryOptions::METHOD_FIXED:
      return Injection::kFixed;
    case v1::RecoveryOptions::METHOD_AUGMENTED:
      return Injection::kAugmented;
    case v1::RecoveryOptions::METHOD_SEARCH:
      return input.searchable ? Injection::kNone : Injection::kAugmented;
    default:
      return Injection::kNone;
  }
}

// Weighing the same view again and again would make the filter certain for no reason. Sightings
// are too rare to drop, so any motion lets them through.
bool GateIsOpen(const Hypothesis& hypothesis, const UpdateInput& input) {
  const v1::MotionOptions& motion = input.filter.options.motion();
  const double distance_m = Distance(Pose{}, hypothesis.unweighed);
  const double turn_rad = std::abs(hypothesis.unweighed.yaw_rad);
  return !hypothesis.weighed_before || input.movement.source == Source::kJumped ||
         distance_m >= motion.update_min_distance_m() || turn_rad >= motion.update_min_turn_rad() ||
         (input.measurements.has_sightings() && distance_m + turn_rad > kStillExtent);
}

// The textbook update. Returns whether the particles were weighed.
bool RunFilter(Hypothesis& hypothesis, const UpdateInput& input, const Random& random,
               Stages* stages) {
  const v1::MotionOptions& motion = input.filter.options.motion();
  const Movement& movement = input.movement;
  const Executor& executor = input.filter.executor;
  ParticleFilter& filter = hypothesis.filter;

  hypothesis.unweighed = hypothesis.unweighed * movement.moved;
  if (movement.source == Source::kOdometry) {
    hypothesis.unapplied = hypothesis.unapplied * movement.moved;
  } else if (movement.source == Source::kCommand && movement.Extent() > 0) {
    filter.Predict(CommandStep(movement.command, movement.elapsed_s, motion), random.Fork(0),
                   executor);
  } else if (movement.source == Source::kJumped) {
    const double sigma_m = std::sqrt(kUnknownMotion.xx);
    filter.Predict({.sigma = {0, sigma_m, std::sqrt(kUnknownMotion.yaw_yaw), sigma_m}},
                   random.Fork(0), executor);
  }
  if (!GateIsOpen(hypothesis, input)) return false;

  if (hypothesis.unapplied != Pose{}) {
    filter.Predict(OdometryStep(std::exchange(hypothesis.unapplied, {}), motion), random.Fork(1),
                   executor);
  }
  input.measurements.SelectBeams(filter.particles().poses());
  if (input.measurements.MeasurementCount() == 0) return false;
  filter.Correct(input.measurements, InjectionFor(input), input.filter, random.Fork(2), stages);
  hypothesis.unweighed = {};
  hypothesis.weighed_before = true;
  return true;
}

// Aligns the scan from the predicted pose and, in case the wheels slipped, from the particles'.
Place Refine(const Hypothesis& hypothesis, const UpdateInput& input, GaussianPose prior) {
  const GaussianPose cluster = HeaviestCluster(hypothesis.filter);
  if (hypothesis.filter_updated) {
    // The particles know more: of other sensors, or of other places if there are no rivals.
    const bool moved_away = !input.searchable && IsJump(prior.mean, cluster.mean);
    if (moved_away || input.measurements.has_markers()) prior = cluster;
  }
  prior.covariance =
      prior.covariance +
      (input.movement.IsKnown() ? Covariance::FromSigmas(kJitterM, kJitterRad) : kUnknownMotion);

  const DistanceField& walls = input.map.walls();
  const auto align_from = [&](const Pose& start) {
    const Alignment aligned = input.aligner.Align(walls, input.measurements.points(), prior, start);
    const Fit fit = FitScan(walls, input.measurements.distinct_beams(), aligned.map_from_base.mean,
                            AlignedTolerance(walls));
    return std::pair(
        Place{aligned.map_from_base, fit},
        kUsePrior * aligned.prior_cost + Evidence(fit) * MisfitInCrowd(fit, input.crowd_share));
  };
  auto best = align_from(prior.mean);
  const auto consider = [&](const Pose& start) {
    if (Within(start, best.first.map_from_base.mean, kSameBasinM, kSameBasinRad)) return;
    if (const auto other = align_from(start); other.second < best.second) best = other;
  };
  if (hypothesis.filter_updated) consider(cluster.mean);
  if (best.first.fit.misfit > hypothesis.fit.misfit + kWorse) {
    const Pose& moved = input.movement.moved;
    consider(hypothesis.map_from_base.mean);
    consider(hypothesis.map_from_base.mean * Pose{-moved.x_m, -moved.y_m, moved.yaw_rad});
  }
  return best.first;
}

}  // namespace

Hypothesis::Hypothesis(ParticleFilter particle_filter)
    : filter(std::move(particle_filter)), map_from_base(HeaviestCluster(filter)) {}

void Hypothesis::Advance(const UpdateInput& input, Random random, Stages* stages) {
  const v1::Options& options = input.filter.options;
  const Measurements& measurements = input.measurements;
  const bool still = input.movement.IsKnown() && input.movement.Extent() < kStillExtent;
  still_updates = still ? std::min(still_updates + 1, kUpdatesToSettle + 1) : 0;
  GaussianPose predicted = Predict(map_from_base, input.movement.moved, options.motion());
  if (still) predicted.covariance = map_from_base.covariance;

  filter_updated = RunFilter(*this, input, random, stages);

  if (options.refinement().enabled() && measurements.has_scan()) {
    const auto [refined, refined_fit] = Refine(*this, input, predicted);
    fit = refined_fit;
    const bool parked = still_updates > kUpdatesToSettle &&
                        Within(refined.mean, predicted.mean, kPushedM, kPushedRad);
    map_from_base = parked ? predicted : refined;
    lurched =
        !Within(refined.mean, predicted.mean, kLurchM + 2 * LargestSigma(predicted.covariance),
                kLurchRad + 2 * std::sqrt(predicted.covariance.yaw_yaw));
    if (filter_updated && input.searchable &&
        !Within(filter.report().heaviest.mean, map_from_base.mean, kStrayM, kStrayRad)) {
      filter.Redraw(map_from_base, CountRange::From(options).min, random.Fork(3));
    }
  } else {
    map_from_base = filter_updated ? HeaviestCluster(filter) : predicted;
  }
  if (!options.refinement().enabled() && measurements.has_scan()) {
    fit = FitScan(input.map.walls(), measurements.distinct_beams(), map_from_base.mean,
                  ToleranceFor(*this, input.map.walls(), options));
  }
  if (measurements.has_sightings()) {
    constexpr float kAveragingRate = 0.2F;
    explained_sightings = std::lerp(
        explained_sightings, measurements.ExplainedSightings(map_from_base.mean), kAveragingRate);
  }
}

void Hypothesis::Displace(const Pose& offset) {
  filter.Displace(offset);
  map_from_base.mean = Shifted(map_from_base.mean, offset);
}

Hypothesis HypothesisAround(const GaussianPose& gaussian, size_t particle_count, Random random) {
  Hypothesis hypothesis(ParticleFilter(SampleGaussian(gaussian, particle_count, random)));
  hypothesis.map_from_base = gaussian;
  return hypothesis;
}

HitTolerance ToleranceFor(const Hypothesis& hypothesis, const DistanceField& walls,
                          const v1::Options& options) {
  HitTolerance tolerance = AlignedTolerance(walls);
  if (options.refinement().enabled()) return tolerance;
  // The particles' mean is only as good as their spread. Beyond these caps everything would hit.
  const Covariance& covariance = hypothesis.map_from_base.covariance;
  tolerance.constant_m += std::min(LargestSigma(covariance), 0.25);
  tolerance.per_m += std::min(std::sqrt(covariance.yaw_yaw), 0.03);
  return tolerance;
}

bool UsesSearch(const v1::Options& options, const MapTables& map) {
  return options.recovery().method() == v1::RecoveryOptions::METHOD_SEARCH && map.has_walls();
}

}  // namespace fleetloc
