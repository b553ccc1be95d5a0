#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/base/executor.h"

// Each resampler fills `parents` with indices into `weights`, which sum to 1.
namespace fleetloc {

// One comb of evenly spaced teeth, the first `draw` (in [0, 1)) of a spacing in. A particle gets
// its expected number of copies, rounded up or down. Linear time.
void ResampleSystematic(std::span<const float> weights, double draw, std::span<uint32_t> parents,
                        const Executor& executor = SerialExecutor());

// One independent choice for each of `draws`, which lie in [0, 1).
void ResampleMultinomial(std::span<const float> weights, std::span<const double> draws,
                         std::span<uint32_t> parents);

// How many particles keep the divergence from a belief that fills `bins` under `error`, with the
// confidence that the normal `quantile` stands for (Fox, 2003).
size_t KldBound(size_t bins, double error, double quantile);

// Notices a sudden drop in how well measurements fit (augmented MCL; Probabilistic Robotics,
// section 8.3.5).
struct LikelihoodAverages {
  // Both start at the first likelihood.
  void Add(double likelihood, double alpha_slow, double alpha_fast);
  // The share of the particles to replace by random poses.
  double InjectionRate() const;

  double slow = 0;
  double fast = 0;
};

}  // namespace fleetloc
