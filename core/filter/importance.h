#pragma once

#include <cstddef>
#include <vector>

#include "core/filter/particle_filter.h"
#include "core/filter/weights.h"

// One update of a Gaussian particle filter (Kotecha and Djuric, 2003): particles are drawn afresh
// from a Gaussian belief and weighed, and what they show becomes Gaussian again.
namespace fleetloc {

struct WeighedDraws {
  Particles particles;
  WeightSummary summary;
};

// Fills the first two of `stages`, if it is given.
WeighedDraws DrawAndWeigh(const GaussianPose& belief, size_t count, const Likelihood& likelihood,
                          Random random, const Executor& executor, Stages* stages = nullptr);

// The heaviest particle of each place that weighs nearly as much as the best, heaviest first.
std::vector<Pose> Peaks(const Particles& particles, size_t max_count);

// `belief`, moved and narrowed as the weights say.
GaussianPose Narrowed(const GaussianPose& belief, const WeighedDraws& draws);

}  // namespace fleetloc
