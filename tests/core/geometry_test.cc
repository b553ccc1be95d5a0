#include <gtest/gtest.h>

#include <numbers>

#include "core/base/random.h"
#include "core/geometry/polygon.h"
#include "core/geometry/pose.h"

namespace fleetloc {
namespace {

Pose AnyPose(Random& random) {
  return {random.Uniform(-1e3, 1e3), random.Uniform(-1e3, 1e3), random.Uniform(-10, 10)};
}

TEST(PoseTest, ComposesLikeFrames) {
  const Pose result = Pose{1, 2, std::numbers::pi / 2} * Pose{3, 0, std::numbers::pi / 4};
  EXPECT_TRUE(Within(result, {1, 5, 3 * std::numbers::pi / 4}, 1e-12, 1e-12));
}

TEST(PoseTest, PosesFormAGroup) {
  Random random(1);
  for (int i = 0; i < 1000; ++i) {
    const Pose a = AnyPose(random);
    const Pose b = AnyPose(random);
    const Pose c = AnyPose(random);
    EXPECT_TRUE(Within((a * b) * c, a * (b * c), 1e-9, 1e-12));
    EXPECT_TRUE(Within(a * Inverse(a), {}, 1e-9, 1e-12));
    EXPECT_TRUE(Within(a * Between(a, b), b, 1e-9, 1e-12));
    EXPECT_NEAR(Distance(a * b, a * c), Distance(b, c), 1e-9);
  }
}

TEST(PoseTest, WrappingKeepsTheDirection) {
  Random random(2);
  for (int i = 0; i < 1000; ++i) {
    const double angle_rad = random.Uniform(-1e3, 1e3);
    EXPECT_LE(std::abs(WrapAngle(angle_rad)), std::numbers::pi);
    EXPECT_NEAR(std::cos(WrapAngle(angle_rad)), std::cos(angle_rad), 1e-9);
    EXPECT_NEAR(std::sin(WrapAngle(angle_rad)), std::sin(angle_rad), 1e-9);
  }
}

TEST(PoseTest, IntegrationIsTheLimitOfSmallSteps) {
  Random random(3);
  for (int i = 0; i < 20; ++i) {
    const Twist velocity{random.Normal(), random.Normal(), i == 0 ? 0 : random.Normal()};
    Pose stepped;
    for (int step = 0; step < 2000; ++step) {
      stepped = stepped * Pose{velocity.forward_m_s / 1000, velocity.left_m_s / 1000,
                               velocity.turn_rad_s / 1000};
    }
    EXPECT_TRUE(Within(Integrate(velocity, 2), stepped, 0.005, 1e-9));
  }
}

TEST(PoseTest, LargestSigmaDoesNotDependOnTheAxes) {
  EXPECT_DOUBLE_EQ(LargestSigma({.xx = 9, .yy = 1}), 3);
  EXPECT_DOUBLE_EQ(LargestSigma({.xx = 5, .xy = -4, .yy = 5}), 3);
}

TEST(PolygonTest, ContainmentSurvivesAnyRigidMotion) {
  const Polygon l_shape = {{0, 0}, {2, 0}, {2, 1}, {1, 1}, {1, 2}, {0, 2}};
  Random random(4);
  for (int i = 0; i < 1000; ++i) {
    const Point point{random.Uniform(-1, 3), random.Uniform(-1, 3)};
    const bool inside = std::min(point.x_m, point.y_m) > 0 && std::max(point.x_m, point.y_m) < 2 &&
                        std::min(point.x_m, point.y_m) < 1;
    const Pose motion = AnyPose(random);
    Polygon moved = l_shape;
    for (Point& vertex : moved) vertex = motion * vertex;
    EXPECT_EQ(Contains(moved, motion * point), inside);
  }
}

}  // namespace
}  // namespace fleetloc
