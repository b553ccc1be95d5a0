#include <cmath>

#include "core/filter/weights.h"
#include "core/motion/sampling.h"
#include "fleetloc/v1/options.pb.h"
#include "tests/core/every_target.h"

namespace fleetloc {
namespace {

FLEETLOC_ON_EVERY_TARGET(MotionKernelTest);

// Calls `use` with the four draws of each of about 50,000 poses.
template <typename Use>
int ForEachDraw(NoiseShape shape, const Use& use) {
  constexpr int kChunks = 100;
  MotionDraws draws;
  for (int chunk = 0; chunk < kChunks; ++chunk) {
    DrawNoise(shape, Random(5).Fork(chunk), MotionDraws::kCapacity, draws);
    for (size_t i = 0; i < MotionDraws::kCapacity; ++i) {
      use(std::array{draws.first_turn[i], draws.forward[i], draws.second_turn[i],
                     draws.sideways[i]});
    }
  }
  return kChunks * MotionDraws::kCapacity;
}

TEST_P(MotionKernelTest, DrawsAreIndependentWithUnitVarianceAndTheRightTails) {
  for (const auto& [shape, kurtosis] :
       {std::pair{NoiseShape::kGaussian, 3.0}, {NoiseShape::kUniform, 1.8}}) {
    double means[4] = {};
    double fourths[4] = {};
    double products[4][4] = {};
    double with_previous = 0;
    float previous = 0;
    const int count = ForEachDraw(shape, [&](const std::array<float, 4>& draw) {
      for (int a = 0; a < 4; ++a) {
        means[a] += draw[a];
        fourths[a] += std::pow(draw[a], 4);
        for (int b = 0; b < 4; ++b) products[a][b] += draw[a] * draw[b];
      }
      with_previous += std::exchange(previous, draw[1]) * draw[1];
    });
    EXPECT_NEAR(with_previous / count, 0, 0.02);
    for (int a = 0; a < 4; ++a) {
      EXPECT_NEAR(means[a] / count, 0, 0.02);
      EXPECT_NEAR(fourths[a] / count, kurtosis, 0.2);
      for (int b = 0; b < 4; ++b) EXPECT_NEAR(products[a][b] / count, a == b, 0.025);
    }
  }
}

TEST_P(MotionKernelTest, HeavyTailsReachWhereAGaussianNeverDoes) {
  int within_one = 0;
  int beyond_eight = 0;
  const int count = ForEachDraw(NoiseShape::kHeavyTailed, [&](const std::array<float, 4>& draw) {
    within_one += std::abs(draw[1]) < 1;
    beyond_eight += std::abs(draw[1]) > 8;
  });
  EXPECT_NEAR(1.0 * within_one / count, 0.63, 0.05);
  EXPECT_GT(beyond_eight, count / 400);
}

TEST_P(MotionKernelTest, MovesEachPoseInItsOwnFrame) {
  const MotionStep step{.mean = {0.3, 0.7, -2.9, 0.1}, .sigma = {0.2, 0.1, 0.3, 0.05}};
  const Particles before = RandomParticlesOn(random_, {100, 100, 0.1, {1e6, -1e6, 0}}, 301);
  Particles after = before;
  MotionDraws draws;
  DrawNoise(NoiseShape::kHeavyTailed, random_, after.size, draws);
  ApplyMotion(step, draws, after.mutable_poses());
  for (size_t i = 0; i < after.size; ++i) {
    const Pose expected = before.poses()[i] * Pose{0, 0, 0.3 + 0.2 * draws.first_turn[i]} *
                          Pose{0.7 + 0.1 * draws.forward[i], 0.1 + 0.05 * draws.sideways[i],
                               -2.9 + 0.3 * draws.second_turn[i]};
    ASSERT_TRUE(Within(after.poses()[i], expected, 1e-5, 1e-5)) << i;
    ASSERT_LE(std::abs(after.yaw_rad[i]), 3.1416);
  }
}

Pose NoiselessResult(const MotionStep& step) {
  return Pose{0, 0, step.mean.first_turn_rad} *
         Pose{step.mean.forward_m, step.mean.sideways_m, step.mean.second_turn_rad};
}

TEST(MotionStepTest, EveryModelMovesByWhatWasReported) {
  Random random(1);
  v1::MotionOptions options;
  for (int i = 0; i < 400; ++i) {
    options.set_model(i % 2 == 0 ? v1::MotionOptions::MODEL_DIFFERENTIAL
                                 : v1::MotionOptions::MODEL_OMNIDIRECTIONAL);
    const double size_m = i % 4 < 2 ? 1 : 0.003;
    const Pose moved{size_m * random.Normal(), size_m * random.Normal(), random.Normal()};
    EXPECT_TRUE(Within(NoiselessResult(OdometryStep(moved, options)), moved, 1e-9, 1e-9));
    const Twist velocity{random.Normal(), random.Normal(), random.Normal()};
    EXPECT_TRUE(Within(NoiselessResult(CommandStep(velocity, 0.5, options)),
                       Integrate(velocity, 0.5), 1e-9, 1e-9));
  }
}

TEST(MotionStepTest, OnlyTheDifferentialModelTakesASidestepForTwoTurns) {
  v1::MotionOptions options;
  EXPECT_GT(OdometryStep({0, 0.3, 0}, options).sigma.second_turn_rad, 0.3);
  options.set_model(v1::MotionOptions::MODEL_OMNIDIRECTIONAL);
  const MotionStep step = OdometryStep({0, 0.3, 0}, options);
  EXPECT_NEAR(step.sigma.second_turn_rad, 0.3 * std::sqrt(options.rotation_from_translation()),
              1e-12);
  EXPECT_NEAR(step.sigma.sideways_m, 0.3 * std::sqrt(options.sideways_from_translation()), 1e-12);
}

TEST(PredictTest, UncertaintyHardlyDependsOnTheLidarsRate) {
  const auto after_ten_metres = [](int steps) {
    GaussianPose belief{{}, Covariance::FromSigmas(0.01, 0.01)};
    const Pose step{10.0 / steps, 0, 0.5 / steps};
    for (int i = 0; i < steps; ++i) belief = belief * GaussianPose{step, StepNoise(step, {})};
    return belief.covariance;
  };
  const Covariance slow = after_ten_metres(50);
  const Covariance fast = after_ten_metres(2000);
  EXPECT_NEAR(LargestSigma(fast) / LargestSigma(slow), 1, 0.03);
  EXPECT_NEAR(fast.yaw_yaw / slow.yaw_yaw, 1, 0.03);
}

}  // namespace
}  // namespace fleetloc
