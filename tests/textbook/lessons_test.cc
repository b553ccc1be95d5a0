// The worked examples of two lessons: "The cloud that knows where it is", and the particle filter
// as fusion.

#include <gmock/gmock.h>

#include <numbers>

#include "core/sensor/landmark_model.h"
#include "tests/textbook/by_hand.h"

namespace fleetloc {
namespace {

using testing::ElementsAre;

double EffectiveSampleSize(const std::vector<double>& weights) {
  Particles particles = ParticlesAlongX(std::vector<double>(weights.size()));
  return SetWeights(weights, particles).effective_sample_size;
}

// The lesson misprints the weights as 0.062, 0.930 and 0.008.
TEST(CloudLessonTest, ThreeParticlesOneStep) {
  Particles particles = ParticlesAlongX({2, 5, 8});
  DriveAhead(1, {0.3, -0.2, 0.1}, particles);
  EXPECT_THAT(XsOf(particles), AreToDigits(5, {3.3, 5.8, 9.1}));
  WeighByWallAt20(20 - 6.0, particles);
  EXPECT_THAT(WeightsOf(particles), AreToDigits(3, {0.026, 0.966, 0.008}));
  EXPECT_THAT(Comb(WeightsOf(particles), 0.5), ElementsAre(1, 1, 1));
}

// The lesson misprints the weights, which there sum to 1.125.
TEST(CloudLessonTest, FiveRanges) {
  Particles particles = ParticlesAlongX({20 - 4.2, 20 - 3.5, 20 - 5.5, 20 - 4.0, 20 - 1.0});
  const double evidence = std::exp(WeighByWallAt20(4.0, particles).log_evidence);
  EXPECT_THAT(WeightsOf(particles), AreToDigits(4, {0.3065, 0.2759, 0.1015, 0.3127, 0.0035}));
  EXPECT_NEAR(5 * evidence * std::sqrt(2 * std::numbers::pi), 3.198, Digits(3));
}

TEST(CloudLessonTest, CombAndIndependentDraws) {
  EXPECT_THAT(Comb({0.35, 0.31, 0.11, 0.22, 0.01}, 0.12 * 5), ElementsAre(0, 0, 1, 2, 3));
  std::vector<uint32_t> parents(5);
  ResampleMultinomial(std::array{0.35F, 0.31F, 0.11F, 0.22F, 0.01F},
                      std::array{0.41, 0.08, 0.55, 0.40, 0.97}, parents);
  EXPECT_THAT(parents, ElementsAre(1, 0, 1, 1, 3));
}

TEST(CloudLessonTest, EffectiveSampleSizes) {
  EXPECT_NEAR(EffectiveSampleSize({0.35, 0.31, 0.11, 0.22, 0.01}), 3.58, Digits(2));
  EXPECT_NEAR(EffectiveSampleSize({0.92, 0.05, 0.02, 0.01, 0}), 1.18, Digits(2));
  std::vector<double> quarter(1000);
  std::fill_n(quarter.begin(), 250, 0.004);
  EXPECT_NEAR(EffectiveSampleSize(quarter), 250, Digits(2));
}

TEST(CloudLessonTest, OneLandmarkFitsAPoseAndItsOpposite) {
  v1::LandmarkOptions options;
  options.set_range_sigma_m(0.3);
  options.set_range_sigma_fraction(0);
  options.set_bearing_sigma_rad(0.1);
  options.set_outlier_probability(0);
  const Particles particles = ParticlesAt({{7, 4, 0}, {13, 4, std::numbers::pi}});
  std::vector<float> log_likelihoods(particles.log_weights.size());
  LandmarkModel(std::array{Landmark{1, {10, 4}}})
      .AddLogLikelihoods(std::array{Sighting{1, 3.2, 0.05}}, options, particles.poses(),
                         log_likelihoods.data());
  EXPECT_NEAR(std::exp(log_likelihoods[0]), 0.71, Digits(2));
  EXPECT_NEAR(std::exp(log_likelihoods[1]), 0.71, Digits(2));
}

TEST(FusionLessonTest, ProbabilityOfARegionIsTheWeightInIt) {
  const WeightedPoses particles = ParticlesAlongX({9, 10, 11, 10, 31, 29, 30, 49, 51, 50}).Copy();
  EXPECT_NEAR(ProbabilityOf(particles, {{8, -1}, {12, 1}}), 0.4, Digits(5));
  EXPECT_NEAR(ProbabilityOf(particles, {{28, -1}, {32, 1}}), 0.3, Digits(5));
  EXPECT_EQ(ProbabilityOf(particles, {{18, -1}, {22, 1}}), 0);
}

TEST(FusionLessonTest, OneGaussianSitsOnTheMiddleLandmark) {
  EXPECT_NEAR(MomentsOf(ParticlesAlongX({10, 30, 50})).mean.x_m, 30, Digits(5));
}

TEST(FusionLessonTest, PredictionMovesParticlesAndLeavesWeights) {
  Particles particles = ParticlesAlongX({10.0, 10.2, 9.8, 10.1, 9.9});
  SetWeights({0.4, 0.3, 0.1, 0.1, 0.1}, particles);
  DriveAhead(5, {0.4, -0.7, 1.1, -0.3, 0.6}, particles);
  EXPECT_THAT(XsOf(particles), AreToDigits(5, {15.4, 14.5, 15.9, 14.8, 15.5}));
  EXPECT_THAT(WeightsOf(particles), AreToDigits(5, {0.4, 0.3, 0.1, 0.1, 0.1}));
}

TEST(FusionLessonTest, WeighAndComb) {
  Particles particles = ParticlesAlongX({12, 11, 13, 14, 9});
  EXPECT_NEAR(WeighByWallAt20(8, particles).effective_sample_size, 3.17, Digits(2));
  EXPECT_THAT(WeightsOf(particles), AreToDigits(3, {0.424, 0.257, 0.257, 0.057, 0.005}));
  EXPECT_THAT(XsOf(CopiesOf(particles, Comb(WeightsOf(particles), 0.1 * 5))),
              ElementsAre(12, 12, 11, 13, 13));
}

TEST(FusionLessonTest, EffectiveSampleSizes) {
  EXPECT_NEAR(EffectiveSampleSize({0.2, 0.2, 0.2, 0.2, 0.2}), 5.00, Digits(2));
  EXPECT_NEAR(EffectiveSampleSize({0.97, 0.01, 0.01, 0.005, 0.005}), 1.06, Digits(2));
}

}  // namespace
}  // namespace fleetloc
