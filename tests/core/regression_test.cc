#include <gtest/gtest.h>

#include <array>
#include <cmath>

#include "core/odometry/learned.h"

namespace fleetloc {
namespace {

TEST(RegressionTest, TakesBackAGuessOnceTheOtherNumberIsKnown) {
  Learned a{0, 1};
  Learned b{0, 1};
  const std::array unknowns = {&a, &b};
  std::array<double, CorrelationCount(2)> correlation{};
  const Regression regression(unknowns, correlation);

  // By hand: a + b = 3 with a variance of 1 gives each a third, and covariances of 2/3 and -1/3.
  regression.Add({{0, 1}, {1, 1}}, 3, 1);
  EXPECT_NEAR(b.value, 1, 1e-12);
  EXPECT_NEAR(b.sigma, std::sqrt(2.0 / 3), 1e-12);
  EXPECT_NEAR(correlation[0], -0.5, 1e-12);

  // Wandering adds to a variance and leaves the covariance.
  regression.Wander(0, std::sqrt(1.0 / 3));
  EXPECT_NEAR(a.sigma, 1, 1e-12);
  EXPECT_NEAR(correlation[0] * a.sigma * b.sigma, -1.0 / 3, 1e-12);

  // a = 3 with a variance of 1 is 2 more than expected, of which b gives back (1/3) / 2.
  regression.Add({{0, 1}}, 3, 1);
  EXPECT_NEAR(a.value, 2, 1e-12);
  EXPECT_NEAR(b.value, 2.0 / 3, 1e-12);
}

}  // namespace
}  // namespace fleetloc
