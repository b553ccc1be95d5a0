// The handbook's pitfalls, in its order. Trusting the independence of beams and particle
// deprivation take whole runs, and are in tests/experiments.

#include <gmock/gmock.h>

#include <limits>
#include <numbers>
#include <set>

#include "core/filter/clustering.h"
#include "core/map/rasterize.h"
#include "core/map/ray_casting.h"
#include "tests/textbook/by_hand.h"

namespace fleetloc {
namespace {

constexpr double kDegree = std::numbers::pi / 180;

TEST(PitfallTest, TheEstimateIsTheHeaviestClusterAndNotTheMeanInTheWall) {
  Particles particles = ParticlesAt({{6.1, 3}, {6.3, 3}, {7.9, 3}, {8.1, 3}});
  SetWeights({0.275, 0.275, 0.225, 0.225}, particles);
  EXPECT_NEAR(MomentsOf(particles).mean.x_m, 7.01, Digits(2));
  Clustering clustering;
  clustering.Assign(particles);
  EXPECT_NEAR(clustering.Heaviest(particles).mean.x_m, 6.20, Digits(2));
  EXPECT_NEAR(clustering.Heaviest(particles).weight, 0.55, Digits(2));
}

TEST(PitfallTest, HeadingsAreAveragedOnTheCircle) {
  const GaussianPose moments =
      MomentsOf(ParticlesAt({{0, 0, 175 * kDegree}, {0, 0, -175 * kDegree}}));
  EXPECT_NEAR(std::abs(moments.mean.yaw_rad), 180 * kDegree, Digits(5));
  EXPECT_NEAR(std::sqrt(moments.covariance.yaw_yaw), 5 * kDegree, Digits(5));
}

TEST(PitfallTest, TheCombKeepsEqualWeightsWhateverItsOffset) {
  std::vector<uint32_t> everyone(1000);
  std::iota(everyone.begin(), everyone.end(), 0);
  for (const double draw : {0.001, 0.5, 0.999}) {
    EXPECT_EQ(Comb(std::vector<double>(1000, 0.001), draw), everyone) << draw;
  }
}

// One seeded run of the handbook leaves 635, 165 and 36.
TEST(PitfallTest, IndependentDrawsWearEqualWeightsDown) {
  Random random(1);
  std::vector<uint32_t> ancestors(1000);
  std::iota(ancestors.begin(), ancestors.end(), 0);
  std::vector<size_t> survivors;
  for (int round = 0; round < 50; ++round) {
    std::vector<double> draws(1000);
    for (double& draw : draws) draw = random.Uniform();
    std::vector<uint32_t> parents(1000);
    ResampleMultinomial(std::vector<float>(1000, 0.001F), draws, parents);
    for (uint32_t& parent : parents) parent = ancestors[parent];
    ancestors = parents;
    survivors.push_back(std::set(ancestors.begin(), ancestors.end()).size());
  }
  EXPECT_NEAR(survivors[0], 635, 35);
  EXPECT_NEAR(survivors[9], 165, 25);
  EXPECT_NEAR(survivors[49], 36, 12);
}

TEST(PitfallTest, ParticlesMoveInTheirOwnFrame) {
  Particles particles = ParticlesAt({{2, 2, 90 * kDegree}});
  ApplyMotion(OdometryStep({1, 0, 0}, HandbookMotionOptions()), MotionDraws{},
              particles.mutable_poses());
  EXPECT_LT(Distance(particles.poses()[0], Pose{2, 3}), Digits(5));
}

TEST(PitfallTest, JitterWhileTurningOnTheSpotIsNoTurn) {
  const MotionStep step = OdometryStep({0.003, -0.002, 0.3}, HandbookMotionOptions());
  EXPECT_EQ(step.mean.first_turn_rad, 0);
  EXPECT_NEAR(step.sigma.first_turn_rad, 0.001, Digits(3));
}

TEST(PitfallTest, ReversingIsNotTwoHalfTurns) {
  const MotionStep step = OdometryStep({-0.2, 0, 0}, HandbookMotionOptions());
  EXPECT_NEAR(step.sigma.first_turn_rad, 0.045, Digits(3));
  EXPECT_NEAR(step.sigma.second_turn_rad, 0.045, Digits(3));
}

TEST(PitfallTest, TheDefaultKldQuantileIsThatOf99Percent) {
  const v1::ParticleOptions defaults;
  EXPECT_NEAR(std::erfc(defaults.kld_quantile() / std::numbers::sqrt2) / 2, 0.01, Digits(4));
  EXPECT_EQ(KldBound(50, 0.05, defaults.kld_quantile()), 750);
}

TEST(PitfallTest, LogWeightsDoNotUnderflow) {
  Particles particles = ParticlesAlongX({0, 1, 2});
  std::ranges::copy(std::array{-1000.0F, -1001.0F, -std::numeric_limits<float>::infinity()},
                    particles.log_weights.begin());
  Normalize(particles);
  EXPECT_THAT(WeightsOf(particles), AreToDigits(4, {0.7311, 0.2689, 0}));
}

TEST(PitfallTest, FourHundredPoorBeamsSumToAnOrdinaryNumber) {
  v1::ScanOptions options = HandbookBeamOptions();
  options.set_z_hit(0.794);
  options.set_z_rand(0.006);
  Particles particles = ParticlesAt({{4.5, 2}});
  // Each overshoots the wall, and has only the random part's density of 0.001.
  BeamModel(options).AddLogLikelihoods(IndexedFloorPlan(HandbookRoom()),
                                       std::vector(400, BeamAt(0, 5, 6)), 1, particles.poses(),
                                       particles.log_weights.data());
  EXPECT_NEAR(Normalize(particles).log_evidence, -2763, Digits(0));
  EXPECT_EQ(particles.weights[0], 1);
}

TEST(PitfallTest, TheHitDensityIsTruncatedAtTheMaximumRange) {
  const double short_density = 0.5 * std::exp(-0.5 * 5.9) / (1 - std::exp(-0.5 * 6));
  const double mixture = BeamModel(HandbookBeamOptions()).Density(5.9, 6, 6);
  EXPECT_NEAR((mixture - 0.15 * short_density - 0.1 / 6) / 0.7, 3.5207, Digits(4));
}

TEST(PitfallTest, ARayStopsAtAWallOneCellThick) {
  OccupancyGrid grid{.layout = {.width = 20, .height = 1, .resolution_m = 0.1},
                     .cells = std::vector(20, Cell::kFree)};
  grid.cells[3] = Cell::kOccupied;
  EXPECT_NEAR(CastRay(DistanceField(grid), {0, 0.05, 0}, 1.5), 0.30, 1e-4);
}

TEST(PitfallTest, RowsAreYAndColumnsAreX) {
  const DistanceField room(Rasterize({Rectangle({-0.1, -0.1}, {5.1, 4.1})}, 0.1));
  EXPECT_NEAR(CastRay(room, {2.55, 2.05, 0}, 6), 2.50, Digits(3));
  EXPECT_NEAR(CastRay(room, {2.55, 2.05, 90 * kDegree}, 6), 2.00, Digits(3));
}

}  // namespace
}  // namespace fleetloc
