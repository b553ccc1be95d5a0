#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "core/filter/chunks.h"
#include "core/filter/weights.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/filter/weights_kernel.cc"
#include "hwy/foreach_target.h"
// After foreach_target.h:
#include "core/base/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fleetloc::HWY_NAMESPACE {

// Calls `add(i, sums)` for each vector and returns the totals. Single precision is kept to each
// chunk, or a million small weights would be rounded away.
template <size_t kSums, typename Add>
HWY_INLINE std::array<double, kSums> Accumulate(size_t count, const Executor& executor,
                                                const Add& add) {
  PerChunk<std::array<float, kSums>> parts(ChunkCount(count, kLongChunk));
  ForEachChunk(count, kLongChunk, executor, [&](int chunk, size_t first, size_t size) HWY_ATTR {
    Floats sums[kSums];
    for (Floats& sum : sums) sum = Splat(0);
    for (size_t i = first; i < first + size; i += kLanes) add(i, sums);
    for (size_t k = 0; k < kSums; ++k) parts[chunk][k] = Total(sums[k]);
  });
  std::array<double, kSums> totals{};
  for (const std::array<float, kSums>& part : parts) {
    for (size_t k = 0; k < kSums; ++k) totals[k] += part[k];
  }
  return totals;
}

float Highest(const float* values, size_t count, const Executor& executor) {
  PerChunk<float> parts(ChunkCount(count, kLongChunk));
  ForEachChunk(count, kLongChunk, executor, [&](int chunk, size_t first, size_t size) HWY_ATTR {
    Floats highest = Splat(-INFINITY);
    for (size_t i = first; i < first + size; i += kLanes)
      highest = hn::Max(highest, Fetch(values + i));
    parts[chunk] = hn::GetLane(hn::MaxOfLanes(kF32, highest));
  });
  return std::ranges::max(parts);
}

// Zero for what is so small that its square would be a denormal number, which is slow.
HWY_INLINE Floats ExpOrZero(Floats exponents) {
  const Floats least = Splat(-40);
  return hn::IfThenElseZero(exponents > least, hn::Exp(kF32, hn::Max(exponents, least)));
}

WeightSummary NormalizeWeights(Particles& particles, const Executor& executor) {
  float* const log_weights = particles.log_weights.data();
  float* const weights = particles.weights.data();
  const size_t count = particles.size;
  const float highest = Highest(log_weights, count, executor);
  if (!(std::abs(highest) < std::numeric_limits<float>::max())) {
    particles.Resize(count);
    return {.log_evidence = -HUGE_VAL, .effective_sample_size = static_cast<double>(count)};
  }

  const auto [sum, sum_of_squares] =
      Accumulate<2>(count, executor, [&](size_t i, Floats* sums) HWY_ATTR {
        const Floats weight = ExpOrZero(Fetch(log_weights + i) - Splat(highest));
        Put(weight, weights + i);
        sums[0] += weight;
        sums[1] += weight * weight;
      });
  const double scale = 1 / sum;
  const double log_sum = std::log(sum);
  ForEachChunk(count, kLongChunk, executor, [=](int /*chunk*/, size_t first, size_t size) HWY_ATTR {
    for (size_t i = first; i < first + size; i += kLanes) {
      Put(Fetch(weights + i) * Splat(scale), weights + i);
      Put(Fetch(log_weights + i) - Splat(highest) - Splat(log_sum), log_weights + i);
    }
  });
  return {highest + log_sum, sum * sum / sum_of_squares};
}

double SumOfExp(const float* weights, const float* log_likelihoods, float scale, size_t count) {
  return Accumulate<1>(count, SerialExecutor(), [&](size_t i, Floats* sums) HWY_ATTR {
    sums[0] += Fetch(weights + i) * ExpOrZero(Fetch(log_likelihoods + i) * Splat(scale));
  })[0];
}

GaussianPose Moments(PoseSpan poses, const float* weights, const Executor& executor) {
  const auto [total, x, y, cos, sin] =
      Accumulate<5>(poses.size, executor, [&](size_t i, Floats* sums) HWY_ATTR {
        const Floats weight = Fetch(weights + i);
        if (hn::AllTrue(kF32, weight == Splat(0))) return;
        sums[0] += weight;
        sums[1] += weight * Fetch(poses.x_m + i);
        sums[2] += weight * Fetch(poses.y_m + i);
        sums[3] += weight * hn::Cos(kF32, Fetch(poses.yaw_rad + i));
        sums[4] += weight * hn::Sin(kF32, Fetch(poses.yaw_rad + i));
      });
  const Pose mean{x / total, y / total, std::atan2(sin, cos)};
  const auto products = Accumulate<6>(poses.size, executor, [&](size_t i, Floats* sums) HWY_ATTR {
    const Floats dx = Fetch(poses.x_m + i) - Splat(mean.x_m);
    const Floats dy = Fetch(poses.y_m + i) - Splat(mean.y_m);
    const Floats turn = WrapAngles(Fetch(poses.yaw_rad + i) - Splat(mean.yaw_rad));
    const Floats weight = Fetch(weights + i);
    sums[0] += weight * dx * dx;
    sums[1] += weight * dx * dy;
    sums[2] += weight * dx * turn;
    sums[3] += weight * dy * dy;
    sums[4] += weight * dy * turn;
    sums[5] += weight * turn * turn;
  });
  return {{poses.origin.x_m + mean.x_m, poses.origin.y_m + mean.y_m, mean.yaw_rad},
          {products[0] / total, products[1] / total, products[2] / total, products[3] / total,
           products[4] / total, products[5] / total}};
}

void BinPoses(PoseSpan poses, const float* weights, float min_weight, uint32_t* squares,
              uint32_t* headings, float* kept_weights) {
  const auto bin = [](const float* coordinates_m) HWY_ATTR {
    const Ints whole = hn::ConvertTo(kI32, hn::Floor(Fetch(coordinates_m) * Splat(1 / kBinSideM)));
    return hn::And(hn::BitCast(kU32, whole), hn::Set(kU32, 0xFFFF));
  };
  for (size_t i = 0; i < poses.size; i += kLanes) {
    const auto kept = Fetch(weights + i) >= Splat(min_weight);
    const Words square = hn::Or(hn::ShiftLeft<16>(bin(poses.y_m + i)), bin(poses.x_m + i));
    const Floats heading =
        hn::MulAdd(Fetch(poses.yaw_rad + i), Splat(kHeadingBins / (2 * std::numbers::pi)),
                   Splat(kHeadingBins / 2.0));
    hn::StoreU(hn::IfThenElse(hn::RebindMask(kU32, kept), square, hn::Set(kU32, kNoSquare)), kU32,
               squares + i);
    hn::StoreU(hn::BitCast(kU32, ClampedIndex(heading, kHeadingBins - 1)), kU32, headings + i);
    Put(hn::IfThenElseZero(kept, Fetch(weights + i)), kept_weights + i);
  }
}

}  // namespace fleetloc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fleetloc {

HWY_EXPORT(NormalizeWeights);
HWY_EXPORT(SumOfExp);
HWY_EXPORT(Moments);
HWY_EXPORT(BinPoses);

WeightSummary Normalize(Particles& particles, const Executor& executor) {
  return HWY_DYNAMIC_DISPATCH(NormalizeWeights)(particles, executor);
}

double WeightedSumOfExp(const float* weights, const float* log_likelihoods, float scale,
                        size_t count) {
  return HWY_DYNAMIC_DISPATCH(SumOfExp)(weights, log_likelihoods, scale, count);
}

GaussianPose WeightedMoments(PoseSpan poses, const float* weights, const Executor& executor) {
  return HWY_DYNAMIC_DISPATCH(Moments)(poses, weights, executor);
}

void ComputeBins(PoseSpan poses, const float* weights, float min_weight, uint32_t* squares,
                 uint32_t* headings, float* kept_weights) {
  HWY_DYNAMIC_DISPATCH(BinPoses)(poses, weights, min_weight, squares, headings, kept_weights);
}

}  // namespace fleetloc
#endif
