#pragma once

#include <cstddef>

#include "core/base/random.h"
#include "core/geometry/pose_span.h"
#include "core/motion/motion_step.h"

namespace fleetloc {

// One draw for each part of a step and each pose, in standard deviations.
struct MotionDraws {
  static constexpr size_t kCapacity = 512;

  float first_turn[kCapacity];
  float forward[kCapacity];
  float second_turn[kCapacity];
  float sideways[kCapacity];
};

// Sets the first PaddedSize(count) draws, the same ones on every instruction set. Gaussian and
// uniform draws have unit variance. Heavy-tailed ones are Gaussian with a random scale for each
// pose, because a slip spoils all parts of a step at once.
void DrawNoise(NoiseShape shape, Random random, size_t count, MotionDraws& draws);

// Moves each pose, in its own frame, by the step's mean plus its sigma times the pose's draws.
void ApplyMotion(const MotionStep& step, const MotionDraws& draws, MutablePoseSpan poses);

}  // namespace fleetloc
