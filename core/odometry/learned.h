#pragma once

#include <cstddef>
#include <initializer_list>
#include <span>

namespace fleetloc {

// A number that is being learned, and its standard deviation.
struct Learned {
  double value = 0;
  double sigma = 0;
};

// The correlation coefficients of so many numbers, as the lower triangle of their matrix.
constexpr size_t CorrelationCount(size_t numbers) { return numbers * (numbers - 1) / 2; }

// A Kalman filter on numbers that are kept elsewhere.
class Regression {
 public:
  static constexpr size_t kMaxUnknowns = 16;

  struct Term {
    size_t unknown;
    double factor;
  };

  Regression(std::span<Learned* const> unknowns, std::span<double> correlations)
      : unknowns_(unknowns), correlations_(correlations) {}

  // Takes in that the terms sum to `measured`. Returns the square of what is left to the noise.
  double Add(std::initializer_list<Term> terms, double measured, double variance) const;

  // Lets one number change by about `sigma`, independently of the others.
  void Wander(size_t unknown, double sigma) const;

 private:
  double& Correlation(size_t a, size_t b) const;
  double Covariance(size_t a, size_t b) const;

  std::span<Learned* const> unknowns_;
  std::span<double> correlations_;
};

}  // namespace fleetloc
