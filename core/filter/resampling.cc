#include "core/filter/resampling.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <vector>

#include "core/filter/chunks.h"

namespace fleetloc {
namespace {

// Rounding can leave the sum short of 1; the rest must not go to a particle without weight.
size_t LastWeighted(std::span<const float> weights) {
  size_t last = weights.size() - 1;
  while (last > 0 && weights[last] == 0) --last;
  return last;
}

double Sum(std::span<const float> weights) {
  return std::transform_reduce(weights.begin(), weights.end(), 0.0, std::plus(),
                               [](double weight) { return weight; });
}

}  // namespace

void ResampleSystematic(std::span<const float> weights, double draw, std::span<uint32_t> parents,
                        const Executor& executor) {
  const double teeth = parents.size();
  const size_t size = LastWeighted(weights) + 1;
  // Where each chunk of particles starts on the comb, and where the last one ends.
  PerChunk<double> starts(ChunkCount(size, kLongChunk) + 1);
  starts.front() = std::nextafter(1.0, 0.0) - draw;
  const size_t before_last_chunk = (starts.size() - 2) * kLongChunk;
  ForEachChunk(before_last_chunk, kLongChunk, executor, [&](int chunk, size_t first, size_t count) {
    starts[chunk + 1] = teeth * Sum(weights.subspan(first, count));
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  starts.back() = teeth;

  ForEachChunk(size, kLongChunk, executor, [&](int chunk, size_t first, size_t count) {
    // Marks the first tooth at or past each particle's start, then spreads the marks rightwards.
    // Walking the comb instead would mispredict a branch for every particle.
    double start = std::min(starts[chunk], teeth);
    const double end = std::floor(std::min(starts[chunk + 1], teeth));
    const std::span own(parents.begin() + static_cast<int64_t>(start),
                        parents.begin() + static_cast<int64_t>(end));
    if (own.empty()) return;
    std::ranges::fill(own, 0);
    const size_t last = first + LastWeighted(weights.subspan(first, count));
    for (size_t i = first; i <= last && start < end; ++i) {
      parents[static_cast<int64_t>(start)] = i;
      start += weights[i] * teeth;
    }
    uint32_t parent = 0;
    for (uint32_t& mark : own) mark = parent = std::max(parent, mark);
  });
}

void ResampleMultinomial(std::span<const float> weights, std::span<const double> draws,
                         std::span<uint32_t> parents) {
  std::vector<double> ends(LastWeighted(weights));
  std::inclusive_scan(weights.begin(), weights.begin() + ends.size(), ends.begin(), std::plus(),
                      0.0);
  std::ranges::transform(draws, parents.begin(), [&](double draw) {
    return std::ranges::upper_bound(ends, draw) - ends.begin();
  });
}

size_t KldBound(size_t bins, double error, double quantile) {
  if (bins < 2) return 0;
  // The Wilson-Hilferty approximation of the chi-square quantile.
  const double freedom = bins - 1;
  const double spread = 2 / (9 * freedom);
  return std::ceil(freedom / (2 * error) * std::pow(1 - spread + std::sqrt(spread) * quantile, 3));
}

void LikelihoodAverages::Add(double likelihood, double alpha_slow, double alpha_fast) {
  if (slow == 0) slow = fast = likelihood;
  slow += alpha_slow * (likelihood - slow);
  fast += alpha_fast * (likelihood - fast);
}

double LikelihoodAverages::InjectionRate() const {
  return slow > 0 ? std::max(0.0, 1 - fast / slow) : 0;
}

}  // namespace fleetloc
