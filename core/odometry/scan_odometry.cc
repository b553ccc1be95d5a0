#include "core/odometry/scan_odometry.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/geometry/covariance_matrix.h"
#include "core/motion/motion_step.h"
#include "core/odometry/step_match.h"
#include "fleetloc/v1/options.pb.h"

namespace fleetloc {
namespace {

using Eigen::Matrix3d;

// The learned noise is a mean, and real wheels have bad stretches.
constexpr double kNoiseMargin = 2;
// The same for the top speed so far, as a bound on that of a robot whose wheels have failed.
constexpr double kSpeedMargin = 1.3;
// Wheels that have stalled may well be right. The ellipse then only just holds a robot that drives
// on.
constexpr double kStallMargin = 0.65;
// Wheels and lidars that differ by more than this in one step may each be the one that is wrong.
constexpr double kDisputedM = 0.1;
// How matching scans drifts, as standard deviations after a metre or a radian.
constexpr double kDriftM = 0.02;
constexpr double kDriftRad = 0.007;

// At this log-likelihood ratio for a kidnap, the recent surfaces are given up. Wheels slip far more
// often than robots are carried, so the step may then be off by about this much.
constexpr double kBrokenLogRatio = 8;
constexpr double kBrokenSigmaM = 0.3;
constexpr double kBrokenSigmaRad = 0.2;
// After longer without a view, the same surfaces could be those of another aisle.
constexpr double kLongestMemoryS = 3;

// A view is remembered after this much motion, or if it agrees this much less than usual.
constexpr double kRememberEveryExtent = 0.3;
constexpr double kChangedAgreement = 0.12;
// People make a view seem new. It takes at least this much motion to renew one, and a new
// standpoint renews a little of it even if the surfaces stay the same.
constexpr double kRenewingExtent = 1.5;
constexpr double kNoveltyPerM = 0.03;
// A ring of rangefinders sees only spots, and other ones after less motion.
constexpr double kRenewingExtentOfSpots = 0.4;

// Parked odometry jitters by less than this in an update. Odometry lags the scans, so the robot may
// still be moving for the first few.
constexpr double kStillExtent = 0.001;
constexpr uint32_t kUpdatesToSettle = 3;

// A leg ends after this much motion or time.
constexpr double kLegExtent = 0.5;
constexpr double kLegS = 1;

// What the wheels expect of a step.
struct Expectation {
  // Corrected, and what is expected instead if they are overruled.
  Pose by_wheels;
  Pose moved;
  Covariance noise;
  // Standard deviations of errors that go on in the same direction.
  double forward_bias_m = 0;
  double turn_bias_rad = 0;
};

Covariance UnknownStep() {
  return Covariance::FromSigmas(Movement::kUnknownSigmaM, Movement::kUnknownSigmaRad);
}

Expectation Expect(const ScanOdometry& state, const Movement& wheels, bool has_view,
                   const v1::MotionOptions& options) {
  const Calibration& learned = state.calibration;
  const Pose step = Corrected(learned, wheels.moved);
  Expectation expected{
      step, step,
      StepNoise(step, options, kNoiseMargin * learned.distance_noise,
                kNoiseMargin * learned.turn_noise),
      learned.wheel_scale.sigma * Distance(Pose{}, step),
      std::hypot(learned.turn_scale.sigma * step.yaw_rad, learned.veer_rad_per_m.sigma * step.x_m)};
  if (wheels.source == Movement::Source::kJumped || (!wheels.IsKnown() && has_view)) {
    expected.noise = expected.noise + UnknownStep();
  }
  const WheelCheck& check = state.wheel_check;
  const double top_step_m = check.top_speed_m_s * wheels.elapsed_s;
  if (check.in_doubt())
    expected.forward_bias_m += (check.overruled ? kSpeedMargin : kStallMargin) * top_step_m;
  if (check.overruled) {
    expected.moved = check.Coasted(step, wheels.elapsed_s);
    expected.noise = expected.noise + Covariance::FromSigmas(0.01 + top_step_m / 2, 0);
  }
  return expected;
}

void ForgetSurfaces(ScanOdometry& state) {
  state.surfaces = {};
  state.local_from_base = {};
  for (Lidars::Lidar& lidar : state.lidars.all) lidar.remembered = false;
}

// The wheels' noise where the lidars did not see the step, and the lidars' drift where they did.
Covariance NoiseOf(const Step& step, const Expectation& expected, ScanOdometry& state) {
  // A bias grows with the distance, and its variance with the square.
  const auto growth = [](double& sum, double added, double unseen) {
    if (unseen < 0.6) sum *= unseen;
    const double variance = added * (2 * sum + added);
    sum += unseen * added;
    return variance;
  };
  const double forward =
      growth(state.forward_bias_m, expected.forward_bias_m, step.unseen_forward());
  const double turn = growth(state.turn_bias_rad, expected.turn_bias_rad, step.unseen_turn());
  const double arm_m = step.moved.x_m / 2;
  const Covariance wheels =
      expected.noise +
      Covariance{.xx = forward, .yy = turn * arm_m * arm_m, .y_yaw = turn * arm_m, .yaw_yaw = turn};

  const Matrix3d unseen = Matrix3d::Map(step.unseen.data());
  const Matrix3d seen = Matrix3d::Identity() - unseen;
  Covariance drift = Extent(step.moved) * Covariance::FromSigmas(kDriftM, kDriftRad);
  if (const double dispute_m = Distance(step.moved, expected.moved);
      dispute_m > kDisputedM && !state.wheel_check.overruled) {
    drift = drift + Covariance::FromSigmas(std::min(dispute_m, 3 * kDisputedM) / 2, 0);
  }
  return ToCovariance(unseen * ToMatrix(wheels) * unseen.transpose() +
                      seen * ToMatrix(drift) * seen.transpose());
}

void ExtendLegs(const Movement& wheels, const Step& step, bool has_view,
                const v1::MotionOptions& options, ScanOdometry& state) {
  const Covariance noise = StepNoise(wheels.moved, options);
  const auto extend = [&](Leg::Axis& axis, double by_wheels, double settled, double variance,
                          double unseen) {
    axis.by_wheels += by_wheels;
    axis.by_lidar += settled;
    axis.variance += variance;
    axis.seen = axis.seen && (!has_view || unseen < 0.5);
  };
  for (Lidars::Lidar& lidar : state.lidars.all) {
    if (!lidar.leg) continue;
    lidar.leg_s += wheels.elapsed_s;
    extend(lidar.leg->forward, wheels.moved.x_m, step.moved.x_m, noise.xx, step.unseen_forward());
    extend(lidar.leg->turn, wheels.moved.yaw_rad, step.moved.yaw_rad, noise.yaw_yaw,
           step.unseen_turn());
  }
}

// Learns from the leg of this part's lidar if that is long enough, and starts the next.
void TurnLeg(size_t part, const Sweeps& sweeps, const View& view, const Twist& settled,
             ScanOdometry& state) {
  const size_t index = sweeps.lidars[part];
  Lidars::Lidar& lidar = state.lidars.all[index];
  const double extent =
      lidar.leg ? std::abs(lidar.leg->forward.by_wheels) + std::abs(lidar.leg->turn.by_wheels) : 0;
  if (lidar.leg && extent < kLegExtent && lidar.leg_s < kLegS) return;

  Pose taken = sweeps.parts[part].base_from_taken;
  if (sweeps.parts.size() > 1) {
    // The step is a compromise between the lidars.
    const Pose& local = state.local_from_base;
    taken = Between(local, state.surfaces.Align(view.standing(part), {local}).pose.mean) * taken;
  }
  const Twist velocity = state.lidars.VelocityOver(state.calibration.lidars[index].delay_s.value);
  if (extent > kLegExtent / 10) {
    Leg leg = *lidar.leg;
    leg.forward.by_lidar += taken.x_m;
    leg.forward.speed_change += velocity.forward_m_s;
    leg.turn.by_lidar += taken.yaw_rad;
    leg.turn.speed_change += velocity.turn_rad_s;
    leg.forward.seen_speed_change += settled.forward_m_s;
    leg.turn.seen_speed_change += settled.turn_rad_s;
    Learn(leg, index, state.calibration);
  }
  lidar.leg = Leg{{.by_lidar = -taken.x_m,
                   .speed_change = -velocity.forward_m_s,
                   .seen_speed_change = -settled.forward_m_s},
                  {.by_lidar = -taken.yaw_rad,
                   .speed_change = -velocity.turn_rad_s,
                   .seen_speed_change = -settled.turn_rad_s}};
  lidar.leg_s = 0;
}

// Returns the novelty of the view.
double Remember(const Sweeps& sweeps, const View& view, ScanOdometry& state) {
  const Patches patches = view.standing();
  const double familiar = state.surfaces.Add(patches, state.local_from_base);
  for (const size_t index : sweeps.lidars) state.lidars.all[index].remembered = true;
  const double most_count =
      std::max<double>(patches.size, std::exchange(state.remembered_count, patches.size));
  const Pose moved = std::exchange(state.unremembered, {});
  return std::min(1.0, std::min(1 - familiar / most_count, Extent(moved) / kRenewingExtent) +
                           kNoveltyPerM * Distance(Pose{}, moved));
}

}  // namespace

Motion WheelMotion(const Movement& wheels, bool shows_surfaces, const v1::MotionOptions& options) {
  Covariance noise = StepNoise(wheels.moved, options);
  if (wheels.source == Movement::Source::kJumped) noise = noise + UnknownStep();
  return {
      .moved = {wheels.moved, noise},
      .novelty = std::min(
          1.0, Extent(wheels.moved) / (shows_surfaces ? kRenewingExtent : kRenewingExtentOfSpots))};
}

Motion ScanOdometry::Advance(const Movement& wheels, const Sweeps& sweeps, const View& view,
                             const v1::MotionOptions& options) {
  const bool has_view = view.usable();
  if (wheels.IsKnown()) wheel_check.Notice(wheels.moved, wheels.elapsed_s);
  Expectation expected = Expect(*this, wheels, has_view, options);
  if ((has_view && continuity.unwatched_s > kLongestMemoryS) ||
      !(Distance(Pose{}, local_from_base * expected.moved) < RecentSurfaces::kReachM)) {
    ForgetSurfaces(*this);
  }

  Motion motion;
  Step step{expected.moved};
  bool matched = has_view && std::ranges::all_of(sweeps.lidars, [&](size_t index) {
                   return lidars.all[index].remembered;
                 });
  const double usual_agreement = continuity.usual_agreement;
  if (matched) {
    const Step match = MatchStep(surfaces, local_from_base, view.standing(),
                                 {{expected.moved, unchecked + expected.noise},
                                  expected.by_wheels,
                                  wheel_check.Coasted(expected.by_wheels, wheels.elapsed_s),
                                  wheel_check.stalled,
                                  usual_agreement,
                                  view.IndependentCount()});
    motion.kidnap_log_ratio =
        continuity.Weigh({match.agreement, view.IndependentCount(), match.slip_cost});
    matched = motion.kidnap_log_ratio - match.slip_cost < kBrokenLogRatio;
    if (matched) {
      step = match;
    } else {
      ForgetSurfaces(*this);
      expected.noise = expected.noise + Covariance::FromSigmas(kBrokenSigmaM, kBrokenSigmaRad);
      motion.novelty = 1;
    }
  }
  unchecked = has_view ? Covariance{} : unchecked + expected.noise;

  const bool still = wheels.IsKnown() && Extent(wheels.moved) < kStillExtent &&
                     !wheel_check.in_doubt() && motion.novelty == 0;
  still_updates = still ? std::min(still_updates + 1, kUpdatesToSettle + 1) : 0;
  motion.parked = still_updates > kUpdatesToSettle && !IsPushed({}, step.moved);
  if (motion.parked) step.moved = {};
  if (!motion.parked) motion.moved = {step.moved, NoiseOf(step, expected, *this)};
  local_from_base = local_from_base * step.moved;
  unremembered = unremembered * step.moved;

  const bool seen = step.unseen_forward() < 0.5;
  if (wheels.IsKnown())
    wheel_check.Compare(expected.by_wheels, step.moved, wheels.elapsed_s,
                        1 - step.unseen_forward());
  // It must not outlast the mending of the mount.
  if (wheel_check.MountContradicts()) {
    Unlearn(calibration);
    mount_check = {};
  }
  if (wheel_check.in_doubt() && !seen) {
    adrift_s += wheels.elapsed_s;
  } else if (adrift_s > 0) {
    // The views went on agreeing, wherever the robot drove.
    continuity.unwatched_s += adrift_s;
    if (std::exchange(adrift_s, 0) > 1)
      motion.kidnap_log_ratio = std::max(motion.kidnap_log_ratio, 0.0);
  }

  if (!wheels.IsKnown() || wheel_check.overruled || has_view != matched ||
      !Within(step.moved, expected.by_wheels, 0.15, 0.15)) {
    for (Lidars::Lidar& lidar : lidars.all) lidar.leg.reset();
    mount_check.stretch = {};
  } else if (matched && step.unseen_left() < 0.5) {
    mount_check.CompareWithWheels(expected.by_wheels, expected.noise, step.moved);
  } else {
    mount_check.stretch = {};
  }
  mount_check.Move(expected.by_wheels);
  ExtendLegs(wheels, step, has_view, options, *this);
  for (size_t part = 0; matched && part < sweeps.parts.size(); ++part)
    TurnLeg(part, sweeps, view, VelocityOf(step.moved, std::max(wheels.elapsed_s, 0.001)), *this);

  if (has_view && (!matched || Extent(unremembered) > kRememberEveryExtent ||
                   step.agreement < usual_agreement - kChangedAgreement)) {
    motion.novelty = std::max(motion.novelty, Remember(sweeps, view, *this));
  }
  return motion;
}

void ScanOdometry::CompareLidars(size_t lidar, const Alignment& alone) {
  const Pose before = mount_check.lidars[lidar].offset;
  mount_check.CompareLidars(lidar, alone.pose.mean, alone.agreement);
  // Against surfaces that were placed by other offsets, the change would pass for motion.
  if (IsPushed(before, mount_check.lidars[lidar].offset)) ForgetSurfaces(*this);
}

}  // namespace fleetloc
