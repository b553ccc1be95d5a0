// The worked examples of the localization handbook, to the digits that it prints.

#include <gmock/gmock.h>

#include <numbers>

#include "core/baselines/histogram_filter.h"
#include "core/map/rasterize.h"
#include "core/sensor/likelihood_field.h"
#include "tests/textbook/by_hand.h"

namespace fleetloc {
namespace {

using testing::ElementsAre;

TEST(HandbookTest, CorridorHistogram) {
  std::vector<double> door(10, 0.15);
  std::vector<double> wall(10, 0.85);
  for (const int cell : {1, 4, 5, 8}) {
    door[cell] = 0.65;
    wall[cell] = 0.35;
  }
  const std::vector<double> shifts = {0.15, 0.75, 0.10};
  HistogramFilter filter(std::vector<double>(10, 1), HistogramFilter::Ends::kJoined);

  EXPECT_NEAR(filter.Correct(door), 0.3500, Digits(4));
  EXPECT_THAT(filter.belief(), AreToDigits(4, {0.0429, 0.1857, 0.0429, 0.0429, 0.1857, 0.1857,
                                               0.0429, 0.0429, 0.1857, 0.0429}));
  filter.Predict(shifts);
  EXPECT_THAT(filter.belief(), AreToDigits(4, {0.0571, 0.0643, 0.1500, 0.0571, 0.0643, 0.1714,
                                               0.1643, 0.0571, 0.0643, 0.1500}));
  EXPECT_NEAR(filter.Correct(door), 0.3321, Digits(4));
  EXPECT_THAT(filter.belief(), AreToDigits(4, {0.0258, 0.1258, 0.0677, 0.0258, 0.1258, 0.3355,
                                               0.0742, 0.0258, 0.1258, 0.0677}));
  filter.Predict(shifts);
  EXPECT_THAT(filter.belief(), AreToDigits(4, {0.0673, 0.0450, 0.1071, 0.0673, 0.0450, 0.1473,
                                               0.2753, 0.0931, 0.0456, 0.1071}));
  EXPECT_NEAR(filter.Correct(wall), 0.7085, Digits(4));
  EXPECT_THAT(filter.belief(), AreToDigits(4, {0.0807, 0.0222, 0.1285, 0.0807, 0.0222, 0.0727,
                                               0.3303, 0.1116, 0.0225, 0.1285}));
}

TEST(HandbookTest, HistogramPilesUpAtAnEndWall) {
  HistogramFilter filter({0, 1, 1}, HistogramFilter::Ends::kWalled);
  filter.Predict(std::array{0.15, 0.75, 0.10});
  EXPECT_THAT(filter.belief(), AreToDigits(4, {0, 0.075, 0.925}));
}

TEST(HandbookTest, MotionSampling) {
  const MotionStep step =
      OdometryStep(Between({4.00, 2.00, 0.50}, {4.36, 2.27, 0.70}), HandbookMotionOptions());
  const auto parts = [](const MotionStep::Parts& of) {
    return std::vector{of.first_turn_rad, of.forward_m, of.second_turn_rad};
  };
  EXPECT_THAT(parts(step.mean), AreToDigits(4, {0.1435, 0.4500, 0.0565}));
  EXPECT_THAT(parts(step.sigma), AreToDigits(4, {0.1104, 0.1030, 0.1022}));

  // The handbook subtracts its draws of 0.8, -0.5 and 1.2.
  const MotionDraws draws{.first_turn = {-0.8F}, .forward = {0.5F}, .second_turn = {-1.2F}};
  Particles particles = ParticlesAt({{2.5, 2.0, std::numbers::pi / 2}});
  ApplyMotion(step, draws, particles.mutable_poses());
  const Pose moved = particles.poses()[0];
  EXPECT_THAT((std::vector{moved.x_m, moved.y_m, moved.yaw_rad}),
              AreToDigits(4, {2.4723, 2.5007, 1.5599}));
}

TEST(HandbookTest, BeamDensities) {
  const BeamModel model(HandbookBeamOptions());
  const auto densities = [&](double range_m, std::vector<double> expected_m) {
    for (double& value : expected_m) value = model.Density(range_m, value, 6);
    return expected_m;
  };
  EXPECT_THAT(densities(2.3, {2.8, 2.5, 2.2, 1.9, 2.4}),
              AreToDigits(4, {0.1095, 0.8968, 1.2489, 0.2056, 1.2829}));
  EXPECT_THAT(densities(2.2, {2.4, 2.0, 3.0, 1.4, 2.1}),
              AreToDigits(4, {0.8993, 0.8636, 0.0493, 0.0171, 1.2489}));
}

TEST(HandbookTest, BeamMixtureIntegratesToOne) {
  const BeamModel model(HandbookBeamOptions());
  constexpr int kSteps = 3000;
  for (const double expected_m : {0.2, 3.0, 5.9}) {
    double total = 0.05;
    for (int i = 0; i < kSteps; ++i) {
      total += model.Density((i + 0.5) * 6 / kSteps, expected_m, 6) * 6 / kSteps;
    }
    EXPECT_NEAR(total, 1, 1e-3) << expected_m;
  }
}

TEST(HandbookTest, FiveParticleCorrection) {
  Particles particles = ParticlesAt({{2.2, 1.6}, {2.5, 2.0}, {2.8, 1.0}, {3.1, 2.6}, {2.6, 1.9}});
  const std::array beams = {BeamAt(0, 2.3, 6), BeamAt(std::numbers::pi / 2, 2.2, 6)};
  BeamModel(HandbookBeamOptions())
      .AddLogLikelihoods(IndexedFloorPlan(HandbookRoom()), beams, 1, particles.poses(),
                         particles.log_weights.data());
  const WeightSummary summary = Normalize(particles);

  EXPECT_THAT(WeightsOf(particles), AreToDigits(4, {0.0388, 0.3049, 0.0242, 0.0014, 0.6307}));
  EXPECT_NEAR(5 * std::exp(summary.log_evidence), 2.5402, Digits(4));
  EXPECT_NEAR(summary.effective_sample_size, 2.0290, Digits(4));
  EXPECT_THAT(Comb(WeightsOf(particles), 0.10 * 5), ElementsAre(1, 1, 4, 4, 4));

  const auto [mean, c] = MomentsOf(particles);
  EXPECT_THAT((std::vector{mean.x_m, mean.y_m, mean.yaw_rad}), AreToDigits(4, {2.5595, 1.8980, 0}));
  EXPECT_THAT((std::vector{c.xx, c.xy, c.yy, c.x_yaw, c.y_yaw, c.yaw_yaw}),
              AreToDigits(4, {0.0089, -0.0024, 0.0268, 0, 0, 0}));
  EXPECT_THAT((std::vector{std::sqrt(c.xx), std::sqrt(c.yy)}), AreToDigits(4, {0.0945, 0.1638}));
}

TEST(HandbookTest, LikelihoodFieldDensityIsTheSameBeforeAndBehindAWall) {
  v1::ScanOptions options = HandbookBeamOptions();
  options.set_z_hit(0.9);
  const EndPointDensity density = EndPointDensity::From(options);
  const DistanceField distances(Rasterize(HandbookRoom(), 0.1));
  EXPECT_NEAR(density(distances.DistanceAt({4.8, 2.0})), 1.1055, Digits(4));
  EXPECT_NEAR(density(distances.DistanceAt({2.5, 4.2})), 1.1055, Digits(4));

  // The table rounds each log-density to one of 255 steps, which span 4.7 here.
  Particles particles = ParticlesAt({{2.5, 2.0}});
  LikelihoodField(distances, density)
      .AddLogLikelihoods(std::array{BeamAt(0, 2.3, 6), BeamAt(std::numbers::pi / 2, 2.2, 6)}, 1,
                         particles.poses(), particles.log_weights.data());
  EXPECT_NEAR(particles.log_weights[0], 2 * std::log(1.1055), 4.7 / 255);
}

TEST(HandbookTest, RecoveryAverages) {
  LikelihoodAverages averages;
  averages.Add(0.60, 0.02, 0.2);
  EXPECT_EQ(averages.InjectionRate(), 0);
  for (const std::vector<double>& printed :
       {std::vector{0.5892, 0.4920, 0.1650}, {0.5786, 0.4056, 0.2990}, {0.5682, 0.3365, 0.4079}}) {
    averages.Add(0.06, 0.02, 0.2);
    EXPECT_THAT((std::vector{averages.slow, averages.fast, averages.InjectionRate()}),
                AreToDigits(4, printed));
  }
}

TEST(HandbookTest, KldBounds) {
  const auto bounds = [](double quantile) {
    std::vector<size_t> counts = {2, 12, 50, 200};
    for (size_t& count : counts) count = KldBound(count, 0.05, quantile);
    return counts;
  };
  EXPECT_THAT(bounds(2.3263), ElementsAre(66, 248, 750, 2484));
  EXPECT_THAT(bounds(0.99), ElementsAre(20, 155, 588, 2188));
}

}  // namespace
}  // namespace fleetloc
