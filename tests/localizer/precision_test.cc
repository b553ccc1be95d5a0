#include <cmath>

#include "tests/localizer/trial.h"

namespace fleetloc {
namespace {

TEST(PrecisionTest, TracksWithinACentimetreAndItsEllipseIsHonest) {
  const sim::World world = sim::Office();
  const MapPointer map = MapOf(world);
  std::vector<double> errors_m;
  std::vector<double> semi_axes_m;
  int covered = 0;
  for (int seed = 0; seed < 20; ++seed) {
    Trial trial(world, map, sim::PoseOnTour(world, 4.0 * seed), seed);
    trial.Tour(15, [&] {
      EXPECT_EQ(trial.state(), State::kTracking);
      errors_m.push_back(trial.error_m());
      semi_axes_m.push_back(std::sqrt(5.991) * LargestSigma(trial.estimate().covariance));
      covered += trial.TruthInEllipse();
    });
  }
  RecordProperty("median_error_m", std::to_string(Median(errors_m)));
  RecordProperty("median_semi_axis_m", std::to_string(Median(semi_axes_m)));
  EXPECT_LE(Median(errors_m), 0.01);
  EXPECT_GE(covered, 0.9 * errors_m.size());
  // A map's walls are only known to a cell.
  EXPECT_LE(Median(semi_axes_m), Quantile(errors_m, 0.95) + 0.05);
}

TEST(PrecisionTest, ReturnsToAStationWithinFiveMillimetres) {
  const sim::World world = sim::Office();
  const MapPointer map = MapOf(world);
  std::vector<double> deviations_m;
  for (int station = 0; station < 6; ++station) {
    std::vector<Point> errors;
    Point mean;
    constexpr int kVisits = 10;
    for (int visit = 0; visit < kVisits; ++visit) {
      Trial trial(world, map, sim::PoseOnTour(world, 11.0 * station), station * kVisits + visit);
      trial.Tour(3);
      trial.Hold({}, 1);
      errors.push_back(
          {trial.pose().x_m - trial.robot.pose().x_m, trial.pose().y_m - trial.robot.pose().y_m});
      mean = {mean.x_m + errors.back().x_m / kVisits, mean.y_m + errors.back().y_m / kVisits};
    }
    for (const Point& error : errors) deviations_m.push_back(Distance(error, mean));
  }
  RecordProperty("p95_deviation_m", std::to_string(Quantile(deviations_m, 0.95)));
  EXPECT_LE(Quantile(deviations_m, 0.95), 0.005);
}

TEST(PrecisionTest, EllipseStretchesAlongAFeaturelessCorridor) {
  const sim::World world{.building = FloorPlan{Rectangle({0.013, 0.021}, {80.017, 2.432})},
                         .tour = {{2, 1.2}, {78, 1.2}}};
  const MapPointer map = MapOf(world);
  int updates = 0;
  int covered = 0;
  for (int seed = 0; seed < 10; ++seed) {
    SCOPED_TRACE(seed);
    Trial trial(world, map, sim::PoseOnTour(world, 0), seed);
    trial.Tour(10);
    trial.Tour(25, [&] {
      ++updates;
      covered += trial.TruthInEllipse();
    });
    const Covariance& covariance = trial.estimate().covariance;
    EXPECT_GT(covariance.xx, 100 * covariance.yy);
    EXPECT_LT(std::sqrt(covariance.xx), 2.5);
    EXPECT_NEAR(trial.pose().y_m, trial.robot.pose().y_m, 0.02);
    // The odometry is 3 % long, and nothing else is known until the end wall comes into sight.
    EXPECT_LT(trial.error_m(), 1.3);
    trial.Tour(38);
    EXPECT_LT(trial.error_m(), 0.05);
    EXPECT_EQ(trial.state(), State::kTracking);
  }
  EXPECT_GE(covered, 0.9 * updates);
}

// A lidar that looks only ahead has no wall behind it to cancel an error in the one in front.
TEST(PrecisionTest, SolidWallsAreAsGoodAsOutlinesHoweverTheyWereRasterized) {
  const sim::World world = sim::Office();
  const IndexedFloorPlan walls(sim::WallsOf(world));
  for (const auto& [by_centre, grid_yaw_rad] :
       {std::pair{false, 0.07}, {true, 0.07}, {false, 0.0}}) {
    SCOPED_TRACE(testing::Message() << by_centre << " " << grid_yaw_rad);
    MapLayers layers = sim::GridMapOf(world, 0.05, grid_yaw_rad);
    OccupancyGrid& grid = *layers.grid;
    for (int row = 0; row < grid.layout.height; ++row) {
      for (int column = 0; column < grid.layout.width; ++column) {
        const bool free = by_centre ? walls.IsFree(grid.layout.CellCentre(column, row))
                                    : grid.At(column, row) == Cell::kFree;
        grid.cells[grid.layout.Index(column, row)] = free ? Cell::kFree : Cell::kOccupied;
      }
    }
    Trial trial(world, PreparedMap::Create(std::move(layers)).value(), sim::PoseOnTour(world, 0), 1,
                {.robot = {.lidars = {{.beams = 180, .field_of_view_rad = std::numbers::pi}}}});
    std::vector<double> errors_m;
    trial.Tour(60, [&] { errors_m.push_back(trial.error_m()); });
    // A wall that runs along the cells is drawn up to half a cell off over its whole length.
    EXPECT_LE(Median(errors_m), grid_yaw_rad == 0 ? 0.025 : 0.01);
    EXPECT_LE(std::ranges::max(errors_m), 0.1);
  }
}

TEST(PrecisionTest, ParkedRobotNeitherDriftsNorGrowsCertain) {
  const sim::World world = sim::Office();
  const MapPointer map = MapOf(world);
  for (const double gyro_drift_rad : {0.0, 1e-4}) {
    SCOPED_TRACE(gyro_drift_rad);
    Trial trial(world, map, sim::PoseOnTour(world, 20), 1);
    trial.Tour(3);
    trial.Hold({}, 1);
    const Estimate parked = trial.estimate();
    Random jitter(7);
    double drift_rad = 0;
    trial.tamper = [&](Observation& observation) {
      observation.odom_from_base =
          Shifted(*observation.odom_from_base,
                  {5e-5 * jitter.Normal(), 5e-5 * jitter.Normal(), drift_rad += gyro_drift_rad});
    };
    trial.Hold({}, 120, [&] {
      ASSERT_TRUE(Within(trial.pose(), *parked.map_from_base, 0.006, 0.01));
      ASSERT_GE(LargestSigma(trial.estimate().covariance), 0.95 * LargestSigma(parked.covariance));
      ASSERT_EQ(trial.state(), State::kTracking);
    });
  }
}

}  // namespace
}  // namespace fleetloc
