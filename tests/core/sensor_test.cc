#include <cmath>
#include <numbers>

#include "core/sensor/beam_model.h"
#include "core/sensor/likelihood_field.h"
#include "core/sensor/scan_fit.h"
#include "fleetloc/v1/options.pb.h"
#include "tests/core/every_target.h"
#include "tests/core/oracles.h"

namespace fleetloc {
namespace {

FLEETLOC_ON_EVERY_TARGET(SensorKernelTest);

Beam BeamAt(double bearing_rad, double range_m, float max_range_m = 4) {
  const Point end = Pose{0.1, 0, bearing_rad} * Point{range_m, 0};
  return {0.1F,
          0,
          static_cast<float>(end.x_m),
          static_cast<float>(end.y_m),
          static_cast<float>(range_m),
          max_range_m};
}

double NormalDensity(double miss, double sigma) {
  return std::exp(-miss * miss / (2 * sigma * sigma)) / (sigma * std::sqrt(2 * std::numbers::pi));
}

TEST_P(SensorKernelTest, FieldScoresEachEndPointByItsCell) {
  v1::ScanOptions options;
  options.set_z_hit(0.9);
  options.set_z_rand(0.1);
  options.set_max_range_m(6);
  options.set_max_distance_m(0.3);
  const OccupancyGrid grid = RandomGrid(random_, 24, 20, 0.02);
  const DistanceField distances(grid);
  const LikelihoodField field(distances, EndPointDensity::From(options));
  const Particles particles = RandomParticlesOn(random_, grid.layout, 139);
  std::vector<Beam> beams(23);
  for (Beam& beam : beams) beam = BeamAt(random_.Uniform(-3, 3), random_.Uniform(0.1, 1.5));

  std::vector<float> sums(particles.weights.size(), 1);
  field.AddLogLikelihoods(beams, 0.5, particles.poses(), sums.data());
  for (size_t i = 0; i < particles.size; ++i) {
    double expected = 1;
    for (const Beam& beam : beams) {
      const Point end = Between(grid.layout.map_from_grid, particles.poses()[i]) *
                        Point{beam.end_x_m, beam.end_y_m};
      const double distance_m =
          0.05 * std::sqrt(SquaredCellsToObstacle(grid, std::floor(end.x_m / 0.05),
                                                  std::floor(end.y_m / 0.05)));
      expected += 0.5 * std::log(0.9 * NormalDensity(std::min(distance_m, 0.3), 0.1) + 0.1 / 6);
    }
    // Each beam is rounded to one of 255 steps of 0.016.
    ASSERT_NEAR(sums[i], expected, 0.5 * 0.008 * beams.size()) << i;
  }
}

TEST_P(SensorKernelTest, BeamModelIsTheFourPartMixture) {
  v1::ScanOptions options;
  options.set_z_hit(0.7);
  options.set_z_short(0.15);
  options.set_z_max(0.05);
  options.set_z_rand(0.1);
  options.set_sigma_hit_m(0.2);
  const OccupancyGrid grid = RandomGrid(random_, 30, 24, 0.03);
  const Particles particles = RandomParticlesOn(random_, grid.layout, 267);
  const std::vector<double> bearings_rad = {0, 1, -2.5};
  const std::vector<Beam> beams = {BeamAt(0, 0.3), BeamAt(1, 3.9), BeamAt(-2.5, 4)};

  std::vector<float> sums(particles.weights.size());
  BeamModel(options).AddLogLikelihoods(DistanceField(grid), beams, 1, particles.poses(),
                                       sums.data());
  for (size_t i = 0; i < particles.size; ++i) {
    double expected = 0;
    for (size_t k = 0; k < beams.size(); ++k) {
      const double z = beams[k].range_m;
      const double wall =
          RangeToObstacle(grid, particles.poses()[i] * Pose{0.1, 0, bearings_rad[k]}, 4);
      const double kept = (std::erf((4 - wall) / 0.2 / std::numbers::sqrt2) +
                           std::erf(wall / 0.2 / std::numbers::sqrt2)) /
                          2;
      const double early = z <= wall ? 0.5 * std::exp(-0.5 * z) / (1 - std::exp(-0.5 * wall)) : 0;
      expected += std::log(0.7 * NormalDensity(z - wall, 0.2) / kept + 0.15 * early +
                           (z < 4 ? 0.1 / 4 : 0.05));
    }
    ASSERT_NEAR(sums[i], expected, 0.01) << i;
  }
}

TEST_P(SensorKernelTest, BeamsGoThroughTheMountAndBackToTheStamp) {
  const std::vector<float> ranges_m(37, 2);
  const Scan scan{{0.3, -0.1, 2.9, 0.2, 1.1}, 2, -0.1, 0.003, 0, 10, ranges_m};
  const Twist velocity{1.5, 0.2, 1.7};
  BeamSet set;
  set.Assign({&scan, 1}, velocity, {0, 100});
  std::vector<Beam> beams;
  set.SelectEvenly(100, true, beams);
  ASSERT_EQ(beams.size(), 37);
  for (size_t i = 0; i < beams.size(); ++i) {
    // Roll about x, then pitch about y, then yaw about z.
    const double x = 2 * std::cos(2 - 0.1 * i);
    const double y = 2 * std::sin(2 - 0.1 * i);
    const Point tilted{x * std::cos(0.2) + y * std::sin(2.9) * std::sin(0.2), y * std::cos(2.9)};
    const Point expected = Integrate(velocity, 0.003 * i) * Pose{0.3, -0.1, 1.1} * tilted;
    EXPECT_LT(Distance({beams[i].end_x_m, beams[i].end_y_m}, expected), 5e-4) << i;
  }
}

TEST_P(SensorKernelTest, FaultyReadingsAreRemovedBeforeThinning) {
  std::vector<float> ranges_m(723, NAN);
  for (size_t i = 0; i < 283; ++i) ranges_m[i * 2] = 3;
  std::ranges::copy(std::array{0.0F, -INFINITY, 0.04F, INFINITY, 10.0F, 11.0F}, ranges_m.end() - 6);
  const Scan scan{{}, 0, 0.008, 0, 0.05F, 10, ranges_m};
  BeamSet set;
  set.Assign({&scan, 1}, {}, {0, 100});
  std::vector<Beam> beams;
  set.SelectEvenly(60, true, beams);
  EXPECT_EQ(beams.size(), 60);
  set.SelectEvenly(1000, true, beams);
  EXPECT_EQ(beams.size(), 283);
  set.SelectEvenly(1000, false, beams);
  EXPECT_EQ(std::ranges::count(beams, false, &Beam::returned), 3);
}

// Facing +x from (0, 1.5): a speck at 1 m on the diagonal, walls at 2 m and 3 m, unknown above.
OccupancyGrid TwoWalls() {
  OccupancyGrid grid{{80, 80, 0.05, {-0.025, 0, 0}}, std::vector(6400, Cell::kFree)};
  for (int row = 0; row < 50; ++row) {
    grid.cells[grid.layout.Index(40, row)] = grid.cells[grid.layout.Index(60, row)] =
        Cell::kOccupied;
  }
  std::fill(grid.cells.begin() + grid.layout.Index(0, 60), grid.cells.end(), Cell::kUnknown);
  grid.cells[grid.layout.Index(20, 30)] = Cell::kOccupied;
  return grid;
}

TEST(ScanFitTest, TellsBlockedFromContradicted) {
  const DistanceField walls(TwoWalls());
  const auto judge = [&](double bearing_rad, double range_m) {
    std::vector<ClassifiedBeam> classified;
    const Sample sample{.beam = BeamAt(bearing_rad, range_m), .gap_m = 1};
    const Fit fit =
        FitScan(walls, {&sample, 1}, {-0.1, 1.525, 0}, AlignedTolerance(walls), &classified);
    return std::pair(classified.at(0), fit.evidence);
  };
  const auto [hit, hit_evidence] = judge(0, 2);
  const auto [blocked, blocked_evidence] = judge(0, 1.5);
  const auto [through, through_evidence] = judge(0, 2.5);
  const auto [to_next_wall, next_wall_evidence] = judge(0, 3);
  EXPECT_EQ(hit.beam_class, BeamClass::kHit);
  EXPECT_EQ(blocked.beam_class, BeamClass::kBlocked);
  EXPECT_EQ(through.beam_class, BeamClass::kThroughWall);
  EXPECT_EQ(to_next_wall.beam_class, BeamClass::kThroughWall);
  EXPECT_EQ(judge(1.5, 2).first.beam_class, BeamClass::kUnmapped);
  EXPECT_NEAR(through.crossing.x_m, 2.075, 1e-3);
  EXPECT_GT(hit_evidence, 0);
  EXPECT_LT(through_evidence, 0);
  EXPECT_GT(std::min(blocked_evidence, next_wall_evidence), through_evidence / 2);
}

TEST(BeamSkippingTest, DropsWhatFewParticlesExplainUnlessThatIsEverything) {
  const DistanceField walls(TwoWalls());
  Random random(1);
  const Particles particles =
      SampleGaussian({{-0.1, 0.5, 0}, Covariance::FromSigmas(0.02, 0.01)}, 500, random);
  std::vector<Beam> beams = {BeamAt(0, 2), BeamAt(0.05, 0.4), BeamAt(0.1, 2)};
  SkipUnexplainedBeams(walls, {}, particles.poses(), beams);
  EXPECT_EQ(std::ranges::count(beams, 2, &Beam::range_m), 2);
  EXPECT_EQ(beams.size(), 2);

  beams = {BeamAt(0, 0.4), BeamAt(0.1, 0.4)};
  SkipUnexplainedBeams(walls, {}, particles.poses(), beams);
  EXPECT_EQ(beams.size(), 2);
}

}  // namespace
}  // namespace fleetloc
