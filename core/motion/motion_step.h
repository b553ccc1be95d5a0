#pragma once

#include <cstdint>

#include "core/geometry/pose.h"

namespace fleetloc {
namespace v1 {
class MotionOptions;
}

enum class NoiseShape : uint8_t { kGaussian, kUniform, kHeavyTailed };

// A turn, a straight move and another turn, each with its noise (Probabilistic Robotics, section
// 5.4). Every motion model reduces to this, so one kernel moves the particles.
struct MotionStep {
  struct Parts {
    double first_turn_rad = 0;
    double forward_m = 0;
    double second_turn_rad = 0;
    double sideways_m = 0;
  };
  Parts mean;
  Parts sigma;
  NoiseShape shape = NoiseShape::kGaussian;
};

// `moved` is the new odometry pose as seen from the old one.
MotionStep OdometryStep(const Pose& moved, const v1::MotionOptions& options);

MotionStep CommandStep(const Twist& velocity, double duration_s, const v1::MotionOptions& options);

// No motion, and Gaussian noise in every direction.
inline MotionStep JitterStep(double sigma_m, double sigma_rad) {
  return {.sigma = {0, sigma_m, sigma_rad, sigma_m}};
}

// The covariance of `moved`, in the frame of its start. Unlike the steps above it grows in
// proportion to the distance, so that it does not depend on how finely a drive is cut up. The
// factors scale the options' variances of position and of heading.
Covariance StepNoise(const Pose& moved, const v1::MotionOptions& options, double move_factor = 1,
                     double turn_factor = 1);

}  // namespace fleetloc
