#include "core/localizer/hypothesis.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/localizer/refinement.h"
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
// A correction this far beyond two standard deviations is more than odometry noise.
constexpr double kLurchM = 0.1;
constexpr double kLurchRad = 0.1;
// Particles this far from the refined pose have followed something else, such as a crowd.
constexpr double kStrayM = 0.3;
constexpr double kStrayRad = 0.15;

// The distance over which a hypothesis learns how the map fits.
constexpr double kTypicalOverM = 3;
constexpr double kDeepestWallM = 0.05;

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
  if (movement.source != Source::kCommand) {
    hypothesis.unapplied = hypothesis.unapplied * movement.moved;
  } else if (movement.Extent() > 0) {
    filter.Predict(CommandStep(movement.command, movement.elapsed_s, motion), random.Fork(0),
                   executor);
  }
  if (movement.source == Source::kJumped) {
    filter.Predict(JitterStep(Movement::kUnknownSigmaM, Movement::kUnknownSigmaRad), random.Fork(0),
                   executor);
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

void AdoptRefined(Hypothesis& hypothesis, const UpdateInput& input, const GaussianPose& predicted,
                  bool first_scan, const Random& random) {
  const auto [refined, fit, wall_depth_change_m] = Refine(hypothesis, input, predicted);
  const bool parked = hypothesis.still_updates > kUpdatesToSettle &&
                      Within(refined.mean, predicted.mean, kPushedM, kPushedRad);
  hypothesis.map_from_base = parked ? predicted : refined;
  hypothesis.fit = fit;
  const double renewed = parked ? 0 : std::min(1.0, input.movement.Extent() / kTypicalOverM);
  hypothesis.typical_misfit = std::lerp(hypothesis.typical_misfit, fit.misfit, renewed);
  if (input.map.walls().drawn()) {
    hypothesis.wall_depth_m = std::clamp(hypothesis.wall_depth_m + renewed * wall_depth_change_m,
                                         -kDeepestWallM, kDeepestWallM);
  }
  hypothesis.lurched =
      !Within(refined.mean, predicted.mean, kLurchM + 2 * LargestSigma(predicted.covariance),
              kLurchRad + 2 * std::sqrt(predicted.covariance.yaw_yaw));

  // Without the search the particles are the only way to other places, and must be left alone.
  // With it, the many that an initial pose starts with have done their job after one scan.
  if (hypothesis.filter_updated && input.searchable &&
      (first_scan ||
       !Within(hypothesis.filter.estimate().mean, refined.mean, kStrayM, kStrayRad))) {
    hypothesis.filter.Redraw(refined, CountRange::From(input.filter.options).min, random.Fork(3));
  }
}

}  // namespace

Hypothesis::Hypothesis(ParticleFilter particle_filter)
    : filter(std::move(particle_filter)), map_from_base(filter.estimate()) {}

void Hypothesis::Advance(const UpdateInput& input, Random random, Stages* stages) {
  const v1::Options& options = input.filter.options;
  const Measurements& measurements = input.measurements;

  const bool still = input.movement.IsKnown() && input.movement.Extent() < kStillExtent;
  still_updates = still ? std::min(still_updates + 1, kUpdatesToSettle + 1) : 0;
  GaussianPose predicted = Predict(map_from_base, input.movement.moved, options.motion());
  if (still) predicted.covariance = map_from_base.covariance;

  const bool first_scan = !weighed_before;
  filter_updated = RunFilter(*this, input, random, stages);

  lurched = false;
  if (measurements.has_scan() && options.refinement().enabled()) {
    AdoptRefined(*this, input, predicted, first_scan, random);
  } else {
    map_from_base = filter_updated ? filter.estimate() : predicted;
    if (measurements.has_scan()) {
      fit = FitScan(input.map.walls(), measurements.distinct_beams(), map_from_base.mean,
                    ToleranceFor(*this, input.map.walls(), options));
    }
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
