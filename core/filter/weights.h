#pragma once

#include <cstddef>
#include <cstdint>

#include "core/base/executor.h"
#include "core/filter/particles.h"
#include "core/geometry/pose_span.h"

// Reductions over particles. Every array is padded, with no weight in the padding.
namespace fleetloc {

struct WeightSummary {
  // The logarithm of the weights' sum before they were normalized.
  double log_evidence = 0;
  double effective_sample_size = 0;
};

// Shifts the log-weights by their largest before exponentiating, so that no scan underflows them
// all. If every one is minus infinity, the measurement says nothing and the weights become equal.
WeightSummary Normalize(Particles& particles, const Executor& executor = SerialExecutor());

// The sum of each weight times the exponential of `scale` times its log-likelihood.
double WeightedSumOfExp(const float* weights, const float* log_likelihoods, float scale,
                        size_t count);

// Headings are averaged on the circle. The weights need not sum to 1, but some must be positive.
GaussianPose WeightedMoments(PoseSpan poses, const float* weights,
                             const Executor& executor = SerialExecutor());

// The bins of AMCL: 0.5 m by 0.5 m by 10 degrees.
inline constexpr double kBinSideM = 0.5;
inline constexpr int kHeadingBins = 36;
// The square that ComputeBins gives to a pose that it leaves out.
inline constexpr uint32_t kNoSquare = 0x80008000;

// Writes each pose's square, as its row above its column in 16 bits each, and its heading bin.
// Poses lighter than `min_weight` are left out; `kept_weights` has zero for them.
void ComputeBins(PoseSpan poses, const float* weights, float min_weight, uint32_t* squares,
                 uint32_t* headings, float* kept_weights);

}  // namespace fleetloc
