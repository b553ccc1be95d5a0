#include "core/filter/importance.h"

#include <algorithm>
#include <span>
#include <utility>

#include "core/filter/chunks.h"
#include "core/motion/sampling.h"

namespace fleetloc {

WeighedDraws DrawAndWeigh(const GaussianPose& belief, size_t count, const Likelihood& likelihood,
                          Random random, const Executor& executor, Stages* stages) {
  Particles particles = SampleGaussian(belief, count, random);
  if (stages != nullptr) stages->predicted = particles.Copy();
  ForEachChunk(count, MotionDraws::kCapacity, executor,
               [&](int /*chunk*/, size_t first, size_t length) {
                 if (executor.Interrupted()) return;
                 likelihood.AddLogLikelihoods(particles.poses().Slice(first, length),
                                              &particles.log_weights[first]);
               });
  const WeightSummary summary = Normalize(particles, executor);
  if (stages != nullptr) stages->weighted = particles.Copy();
  return {std::move(particles), summary};
}

std::vector<Pose> Peaks(const Particles& particles, size_t max_count) {
  // The particle nearest to a true peak may still lie well down its side.
  constexpr float kLeastShareOfBest = 0.02F;
  const std::span weights(particles.weights.data(), particles.size);
  const float least = kLeastShareOfBest * std::ranges::max(weights);
  std::vector<uint32_t> heavy;
  for (uint32_t i = 0; i < weights.size(); ++i) {
    if (weights[i] >= least) heavy.push_back(i);
  }
  std::ranges::stable_sort(heavy, {}, [&](uint32_t i) { return -weights[i]; });

  std::vector<Pose> peaks;
  for (size_t k = 0; k < heavy.size() && peaks.size() < max_count; ++k) {
    const Pose pose = particles.poses()[heavy[k]];
    const auto same = [&](const Pose& peak) { return IsSamePlace(peak, pose); };
    if (std::ranges::none_of(peaks, same)) peaks.push_back(pose);
  }
  return peaks;
}

GaussianPose Narrowed(const GaussianPose& belief, const WeighedDraws& draws) {
  const Particles& particles = draws.particles;
  // Weights that are all but even would only add the noise of the draw.
  const double effective = draws.summary.effective_sample_size;
  if (effective > 0.98 * particles.size) return belief;
  GaussianPose narrowed = WeightedMoments(particles.poses(), particles.weights.data());
  // A few heavy particles know the mean only so well.
  narrowed.covariance = narrowed.covariance + (0.1 / effective) * belief.covariance;
  return narrowed;
}

}  // namespace fleetloc
