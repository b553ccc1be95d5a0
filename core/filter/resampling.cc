#include "core/filter/resampling.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace fleetloc {
namespace {

// Rounding can leave the sum short of 1; the rest must not go to a particle without weight.
size_t LastWeighted(std::span<const float> weights) {
  size_t last = weights.size() - 1;
  while (last > 0 && weights[last] == 0) --last;
  return last;
}

}  // namespace

void ResampleSystematic(std::span<const float> weights, double draw, std::span<uint32_t> parents) {
  // Marks the first tooth at or past each particle's start, then spreads the marks rightwards.
  // Walking the comb instead would mispredict a branch for every particle.
  std::ranges::fill(parents, 0);
  const double teeth = parents.size();
  const size_t last = LastWeighted(weights);
  double start = std::nextafter(1.0, 0.0) - draw;
  for (size_t i = 0; i <= last && start < teeth; ++i) {
    parents[static_cast<int64_t>(start)] = i;
    start += weights[i] * teeth;
  }
  uint32_t parent = 0;
  for (uint32_t& mark : parents) mark = parent = std::max(parent, mark);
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
