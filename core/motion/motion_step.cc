#include "core/motion/motion_step.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "fleetloc/v1/options.pb.h"

namespace fleetloc {
namespace {

// Below this the direction of travel is that of the odometry's jitter.
constexpr double kTinyMoveM = 0.01;

double Square(double value) { return value * value; }

// Reversing decomposes into two half turns that the wheels never made.
double Folded(double turn_rad) {
  return std::min(std::abs(turn_rad), std::abs(WrapAngle(turn_rad - std::numbers::pi)));
}

NoiseShape ShapeOf(const v1::MotionOptions& options) {
  switch (options.noise()) {
    case v1::MotionOptions::NOISE_GAUSSIAN:
      return NoiseShape::kGaussian;
    case v1::MotionOptions::NOISE_UNIFORM:
      return NoiseShape::kUniform;
    default:
      return NoiseShape::kHeavyTailed;
  }
}

bool IsOmnidirectional(const v1::MotionOptions& options) {
  return options.model() == v1::MotionOptions::MODEL_OMNIDIRECTIONAL;
}

MotionStep::Parts Decompose(const Pose& moved) {
  const double distance_m = Distance(Pose{}, moved);
  if (distance_m < kTinyMoveM) {
    return {.forward_m = moved.x_m, .second_turn_rad = moved.yaw_rad, .sideways_m = moved.y_m};
  }
  const double first_turn_rad = std::atan2(moved.y_m, moved.x_m);
  return {first_turn_rad, distance_m, WrapAngle(moved.yaw_rad - first_turn_rad), 0};
}

}  // namespace

MotionStep OdometryStep(const Pose& moved, const v1::MotionOptions& options) {
  MotionStep step{.mean = Decompose(moved), .shape = ShapeOf(options)};
  const double distance_sq = Square(moved.x_m) + Square(moved.y_m);
  const auto turn_sigma = [&](double turn_sq) {
    return std::sqrt(options.rotation_from_rotation() * turn_sq +
                     options.rotation_from_translation() * distance_sq);
  };
  const auto move_sigma = [&](double from_translation, double turn_sq) {
    return std::sqrt(from_translation * distance_sq +
                     options.translation_from_rotation() * turn_sq);
  };

  if (IsOmnidirectional(options)) {
    const double turn_sq = Square(moved.yaw_rad);
    step.sigma = {0, move_sigma(options.translation_from_translation(), turn_sq),
                  turn_sigma(turn_sq), move_sigma(options.sideways_from_translation(), turn_sq)};
    return step;
  }
  const double first_sq = Square(Folded(step.mean.first_turn_rad));
  const double second_sq = Square(Folded(step.mean.second_turn_rad));
  step.sigma = {turn_sigma(first_sq),
                move_sigma(options.translation_from_translation(), first_sq + second_sq),
                turn_sigma(second_sq), 0};
  // A real robot never turns exactly about the point that its odometry assumes.
  if (step.shape == NoiseShape::kHeavyTailed) {
    step.sigma.sideways_m = move_sigma(0, Square(moved.yaw_rad));
  }
  return step;
}

MotionStep CommandStep(const Twist& velocity, double duration_s, const v1::MotionOptions& options) {
  const Pose moved = Integrate(velocity, duration_s);
  const double half_turn_rad = moved.yaw_rad / 2;
  const Point chord = Pose{.yaw_rad = -half_turn_rad} * moved.position();
  const double move_sigma_m = options.speed_sigma_m_s() * duration_s;
  return {.mean = {half_turn_rad, chord.x_m, half_turn_rad, chord.y_m},
          .sigma = {0, move_sigma_m, options.turn_rate_sigma_rad_s() * duration_s,
                    IsOmnidirectional(options) ? move_sigma_m : 0},
          .shape = ShapeOf(options)};
}

GaussianPose Predict(const GaussianPose& belief, const Pose& moved,
                     const v1::MotionOptions& options) {
  // Odometry errors stay alike over about this far, so shorter steps add variance in proportion to
  // their length and not to its square.
  constexpr double kCorrelationM = 0.2;
  constexpr double kCorrelationRad = 0.2;
  // A wrong wheel radius errs the same way however far the robot drives.
  constexpr double kScaleError = 0.03;
  // Wheels that cannot roll sideways still slide a little.
  constexpr double kSlideShare = 0.1;

  const Pose mean = belief.mean * moved;
  const double dx = mean.x_m - belief.mean.x_m;
  const double dy = mean.y_m - belief.mean.y_m;
  const double distance_m = Distance(Pose{}, moved);
  const double distance_sq = distance_m * std::max(distance_m, kCorrelationM);
  const double turn_sq =
      std::abs(moved.yaw_rad) * std::max(std::abs(moved.yaw_rad), kCorrelationRad);

  // The heading's error, old and new, swings the step about its start.
  const Covariance& old = belief.covariance;
  const double new_yaw = options.rotation_from_rotation() * turn_sq +
                         options.rotation_from_translation() * distance_sq;
  const double swing = old.yaw_yaw + new_yaw / 3;
  const double lever = old.yaw_yaw + new_yaw / 2;
  Covariance next{.xx = old.xx - 2 * dy * old.x_yaw + dy * dy * swing,
                  .xy = old.xy + dx * old.x_yaw - dy * old.y_yaw - dx * dy * swing,
                  .x_yaw = old.x_yaw - dy * lever,
                  .yy = old.yy + 2 * dx * old.y_yaw + dx * dx * swing,
                  .y_yaw = old.y_yaw + dx * lever,
                  .yaw_yaw = old.yaw_yaw + new_yaw};

  const double cos = distance_m > 0 ? dx / distance_m : 1;
  const double sin = distance_m > 0 ? dy / distance_m : 0;
  const double old_along = cos * cos * old.xx + 2 * cos * sin * old.xy + sin * sin * old.yy;
  const double from_turn = options.translation_from_rotation() * turn_sq;
  const double along = from_turn + options.translation_from_translation() * distance_sq +
                       2 * std::sqrt(std::max(old_along, 0.0)) * kScaleError * distance_m;
  const double across = from_turn + distance_sq * options.sideways_from_translation() *
                                        (IsOmnidirectional(options) ? 1 : kSlideShare);
  next.xx += cos * cos * along + sin * sin * across;
  next.xy += cos * sin * (along - across);
  next.yy += sin * sin * along + cos * cos * across;
  // After a drive that long the belief says nothing, and its numbers would soon overflow.
  constexpr Covariance kAnywhere = Covariance::FromSigmas(1000, std::numbers::pi);
  return {mean, next.xx + next.yy + next.yaw_yaw < 3 * kAnywhere.xx ? next : kAnywhere};
}

}  // namespace fleetloc
