#include "core/odometry/learned.h"

#include <algorithm>
#include <cmath>

namespace fleetloc {

double Regress(std::initializer_list<RegressionTerm> terms, double measured, double variance) {
  double residual = measured;
  double total = variance;
  for (const auto& [unknown, factor] : terms) {
    residual -= unknown.value * factor;
    total += std::pow(unknown.sigma * factor, 2);
  }
  // A slip is no lesson.
  residual = std::clamp(residual, -3 * std::sqrt(total), 3 * std::sqrt(total));
  for (const auto& [unknown, factor] : terms) {
    const double gain = unknown.sigma * unknown.sigma * factor / total;
    unknown.value += gain * residual;
    unknown.sigma *= std::sqrt(1 - gain * factor);
  }
  return residual * residual * variance / total;
}

}  // namespace fleetloc
