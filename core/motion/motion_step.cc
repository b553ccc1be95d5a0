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

Covariance StepNoise(const Pose& moved, const v1::MotionOptions& options, double move_factor,
                     double turn_factor) {
  // Odometry errors stay alike over about this far, in metres or radians.
  constexpr double kCorrelation = 0.2;
  // Wheels that cannot roll sideways still slide a little.
  constexpr double kSlideShare = 0.1;

  const double distance_m = Distance(Pose{}, moved);
  const double distance_sq = kCorrelation * distance_m;
  const double turn_sq = kCorrelation * std::abs(moved.yaw_rad);
  const double yaw = turn_factor * (options.rotation_from_rotation() * turn_sq +
                                    options.rotation_from_translation() * distance_sq);
  const double from_turn = options.translation_from_rotation() * turn_sq;
  const double along =
      move_factor * (from_turn + options.translation_from_translation() * distance_sq);
  // The heading's error swings the rest of the step about the place where it arose.
  const double across =
      yaw * distance_m * distance_m / 3 +
      move_factor * (from_turn + distance_sq * options.sideways_from_translation() *
                                     (IsOmnidirectional(options) ? 1 : kSlideShare));
  return Rotated({.xx = along, .yy = across, .y_yaw = yaw * distance_m / 2, .yaw_yaw = yaw},
                 std::atan2(moved.y_m, moved.x_m));
}

}  // namespace fleetloc
