#include <numbers>

#include "core/motion/sampling.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/motion/sampling_kernel.cc"
#include "hwy/foreach_target.h"
// After foreach_target.h:
#include "core/base/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fleetloc::HWY_NAMESPACE {

// Uniform in (0, 1): a hash of each pose's index, so that no lane depends on another.
HWY_INLINE Floats Uniforms(uint64_t key, size_t first) {
  Words bits = (hn::Iota(kU32, 0) + hn::Set(kU32, key + first)) * hn::Set(kU32, 0x9E3779B1);
  bits = hn::Xor3(bits, hn::ShiftRight<16>(bits), hn::Set(kU32, key >> 32));
  bits = bits * hn::Set(kU32, 0x85EBCA6B);
  bits = hn::Xor(bits, hn::ShiftRight<13>(bits)) * hn::Set(kU32, 0xC2B2AE35);
  const Floats whole = hn::ConvertTo(kF32, hn::BitCast(kI32, hn::ShiftRight<9>(bits)));
  return hn::MulAdd(whole, Splat(0x1p-23), Splat(0x1p-24));
}

// Box and Muller's two normal draws from two uniform ones.
void FillNormalPairs(Random& random, size_t count, float* a, float* b) {
  const uint64_t radius_key = random.Bits();
  const uint64_t angle_key = random.Bits();
  for (size_t i = 0; i < count; i += kLanes) {
    Put(hn::Sqrt(Splat(-2) * hn::Log(kF32, Uniforms(radius_key, i))), a + i);
  }
  for (size_t i = 0; i < count; i += kLanes) {
    const Floats angle_rad = Uniforms(angle_key, i) * Splat(2 * std::numbers::pi);
    Put(Fetch(a + i) * hn::Sin(kF32, angle_rad), b + i);
    Put(Fetch(a + i) * hn::Cos(kF32, angle_rad), a + i);
  }
}

void FillDraws(NoiseShape shape, Random random, size_t count, MotionDraws& draws) {
  float* const parts[] = {draws.first_turn, draws.forward, draws.second_turn, draws.sideways};
  if (shape == NoiseShape::kUniform) {
    for (float* part : parts) {
      const uint64_t key = random.Bits();
      for (size_t i = 0; i < count; i += kLanes) {
        Put((Uniforms(key, i) - Splat(0.5)) * Splat(2 * std::numbers::sqrt3), part + i);
      }
    }
    return;
  }
  FillNormalPairs(random, count, parts[0], parts[1]);
  FillNormalPairs(random, count, parts[2], parts[3]);
  if (shape != NoiseShape::kHeavyTailed) return;

  // A Pareto scale with median 1: above 6 for about one pose in a hundred, and never above 16.
  const uint64_t key = random.Bits();
  for (size_t i = 0; i < count; i += kLanes) {
    const Floats scale = hn::Sqrt(Splat(0.5) / (Uniforms(key, i) + Splat(0.002)));
    for (float* part : parts) Put(Fetch(part + i) * scale, part + i);
  }
}

void MovePoses(const MotionStep& step, const MotionDraws& draws, MutablePoseSpan poses) {
  const MotionStep::Parts mean = step.mean;
  const MotionStep::Parts sigma = step.sigma;
  for (size_t i = 0; i < poses.size; i += kLanes) {
    const auto noisy = [i](double centre, double spread, const float* draw) HWY_ATTR {
      return hn::MulAdd(Fetch(draw + i), Splat(spread), Splat(centre));
    };
    const Floats heading_rad =
        WrapAngles(Fetch(poses.yaw_rad + i) +
                   noisy(mean.first_turn_rad, sigma.first_turn_rad, draws.first_turn));
    const Floats forward_m = noisy(mean.forward_m, sigma.forward_m, draws.forward);
    const Floats sideways_m = noisy(mean.sideways_m, sigma.sideways_m, draws.sideways);
    const Floats cos = hn::Cos(kF32, heading_rad);
    const Floats sin = hn::Sin(kF32, heading_rad);
    Put(Fetch(poses.x_m + i) + (cos * forward_m - sin * sideways_m), poses.x_m + i);
    Put(Fetch(poses.y_m + i) + (sin * forward_m + cos * sideways_m), poses.y_m + i);
    Put(WrapAngles(heading_rad +
                   noisy(mean.second_turn_rad, sigma.second_turn_rad, draws.second_turn)),
        poses.yaw_rad + i);
  }
}

}  // namespace fleetloc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fleetloc {

HWY_EXPORT(FillDraws);
HWY_EXPORT(MovePoses);

void DrawNoise(NoiseShape shape, Random random, size_t count, MotionDraws& draws) {
  HWY_DYNAMIC_DISPATCH(FillDraws)(shape, random, PaddedSize(count), draws);
}

void ApplyMotion(const MotionStep& step, const MotionDraws& draws, MutablePoseSpan poses) {
  HWY_DYNAMIC_DISPATCH(MovePoses)(step, draws, poses);
}

}  // namespace fleetloc
#endif
