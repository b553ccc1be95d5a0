#include "core/base/random.h"

#include <cmath>
#include <numbers>

namespace fleetloc {

double Random::Normal() {
  const double radius = std::sqrt(-2 * std::log(1 - Uniform()));
  return radius * std::cos(2 * std::numbers::pi * Uniform());
}

}  // namespace fleetloc
