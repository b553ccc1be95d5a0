#include "core/odometry/learned.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace fleetloc {

double& Regression::Correlation(size_t a, size_t b) const {
  return correlations_[CorrelationCount(std::max(a, b)) + std::min(a, b)];
}

double Regression::Covariance(size_t a, size_t b) const {
  return (a == b ? 1 : Correlation(a, b)) * unknowns_[a]->sigma * unknowns_[b]->sigma;
}

void Regression::Wander(size_t unknown, double sigma) const {
  double& own = unknowns_[unknown]->sigma;
  const double widened = std::hypot(own, sigma);
  for (size_t other = 0; other < unknowns_.size(); ++other) {
    if (other != unknown) Correlation(unknown, other) *= own / widened;
  }
  own = widened;
}

double Regression::Add(std::initializer_list<Term> terms, double measured, double variance) const {
  // Each unknown's covariance with the sum.
  std::array<double, kMaxUnknowns> shared{};
  for (size_t i = 0; i < unknowns_.size(); ++i) {
    for (const auto& [unknown, factor] : terms) shared[i] += Covariance(i, unknown) * factor;
  }
  double residual = measured;
  double of_sum = 0;
  for (const auto& [unknown, factor] : terms) {
    residual -= unknowns_[unknown]->value * factor;
    of_sum += shared[unknown] * factor;
  }
  const double total = variance + std::max(of_sum, 0.0);
  // A slip is no lesson.
  residual = std::clamp(residual, -3 * std::sqrt(total), 3 * std::sqrt(total));

  std::array<double, kMaxUnknowns> sigmas{};
  for (size_t i = 0; i < unknowns_.size(); ++i) {
    sigmas[i] = std::sqrt(std::max(Covariance(i, i) - shared[i] * shared[i] / total, 0.0));
    for (size_t j = 0; j < i; ++j) {
      const double covariance = Covariance(i, j) - shared[i] * shared[j] / total;
      Correlation(i, j) = std::clamp(covariance / (sigmas[i] * sigmas[j] + 1e-30), -1.0, 1.0);
    }
  }
  for (size_t i = 0; i < unknowns_.size(); ++i) {
    *unknowns_[i] = {unknowns_[i]->value + shared[i] / total * residual, sigmas[i]};
  }
  return residual * residual * variance / total;
}

}  // namespace fleetloc
