#pragma once

#include <initializer_list>

namespace fleetloc {

// A number that is being learned, and its standard deviation.
struct Learned {
  double value = 0;
  double sigma = 0;
};

struct RegressionTerm {
  Learned& unknown;
  double factor;
};

// One step of a Kalman filter without correlations: takes in that the terms sum to `measured`.
// Returns the square of what is left to the noise.
double Regress(std::initializer_list<RegressionTerm> terms, double measured, double variance);

}  // namespace fleetloc
