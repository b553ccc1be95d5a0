#include <map>

#include "tests/localizer/trial.h"

namespace fleetloc {
namespace {

TEST(RobustnessTest, TrackingHoldsWithAThirdOfTheRacksChanged) {
  const sim::World mapped = sim::Warehouse();
  const MapPointer map = MapOf(mapped);
  int updates = 0;
  int tracking = 0;
  for (int seed = 0; seed < 10; ++seed) {
    SCOPED_TRACE(seed);
    const sim::World world = sim::WithRacksChanged(mapped, 1.0 / 3, seed);
    Trial trial(world, map, sim::PoseOnTour(world, 0), seed);
    double worst_m = 0;
    trial.Tour(sim::TourLengthM(world), [&] {
      worst_m = std::max(worst_m, trial.error_m());
      ++updates;
      tracking += trial.state() == State::kTracking;
    });
    EXPECT_LT(worst_m, 0.7);
  }
  RecordProperty("tracking_share", std::to_string(1.0 * tracking / updates));
  EXPECT_GE(tracking, 0.95 * updates);
}

TEST(RobustnessTest, SuddenCrowdCausesNoJumpAndLowersOnlyTheFit) {
  const sim::World world = sim::Office();
  const MapPointer map = MapOf(world);
  for (int seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    Trial trial(world, map, sim::PoseOnTour(world, 4.0 * seed), seed);
    trial.Tour(4);
    const float clear_fit = trial.estimate().map_fit;
    trial.robot.SetCrowd(0.7);
    std::vector<double> fits;
    for (int i = 0; i < 100; ++i) {
      seed % 2 == 0 ? trial.Step() : trial.Hold({}, Trial::kPeriodS);
      ASSERT_LT(trial.error_m(), 0.2);
      fits.push_back(trial.estimate().map_fit);
    }
    EXPECT_EQ(trial.estimate().jump_count, 0);
    EXPECT_EQ(trial.state(), State::kTracking);
    EXPECT_LT(Median(fits), clear_fit - 0.1);
  }
}

TEST(RobustnessTest, AStricterBoundIsKeptOrTheStateSaysSo) {
  const sim::World world{.building = FloorPlan{Rectangle({0.013, 0.021}, {40.017, 2.432})},
                         .tour = {{2, 1.2}, {38, 1.2}}};
  Trial::Setup setup;
  setup.options.mutable_tracking()->set_bound_m(0.1);
  Trial trial(world, MapOf(world), sim::PoseOnTour(world, 0), 1, setup);
  std::map<State, int> counts;
  trial.Tour(35, [&] {
    ++counts[trial.state()];
    ASSERT_TRUE(trial.state() == State::kOdometryOnly || trial.error_m() < 0.1);
  });
  // Neither end is in sight for 20 m.
  EXPECT_GT(counts[State::kOdometryOnly], 100);
  EXPECT_GT(counts[State::kTracking], 50);
}

TEST(RobustnessTest, BlindLidarMeansOdometryOnlyThenTracking) {
  const sim::World world = sim::Office();
  const MapPointer map = MapOf(world);
  for (int seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    Trial trial(world, map, sim::PoseOnTour(world, 4.0 * seed), seed);
    trial.Tour(3);
    const double sighted_sigma_m = LargestSigma(trial.estimate().covariance);
    trial.robot.SetBlind(true);
    for (int i = 0; i < 50; ++i) {
      trial.Step();
      // Two scans without returns could be those of one failed lidar among several.
      ASSERT_EQ(trial.state(), i < 2 ? State::kTracking : State::kOdometryOnly);
    }
    EXPECT_GT(LargestSigma(trial.estimate().covariance), 3 * sighted_sigma_m);
    trial.robot.SetBlind(false);
    trial.Tour(1);
    EXPECT_EQ(trial.state(), State::kTracking);
    EXPECT_LT(trial.error_m(), 0.05);
  }
}

// Another floor of the same make: as wide a corridor, and as deep rooms, but all 1.4 times as long.
sim::World OtherOffice() {
  sim::World world = sim::Office();
  const auto stretch = [](Point& point) { point.x_m *= 1.4; };
  std::ranges::for_each(world.building->boundary, stretch);
  std::ranges::for_each(world.tour, stretch);
  for (Polygon& block : world.building->blocks) std::ranges::for_each(block, stretch);
  for (Polygon& rack : world.racks) std::ranges::for_each(rack, stretch);
  world.bounds = BoundingBox(world.building->boundary);
  return world;
}

TEST(RobustnessTest, WrongMapIsNeverTracked) {
  const sim::World worlds[] = {sim::Office(), OtherOffice()};
  for (int which = 0; which < 2; ++which) {
    const sim::World& world = worlds[which];
    const sim::World& other = worlds[1 - which];
    const MapPointer map = MapOf(other);
    for (int seed = 0; seed < 6; ++seed) {
      SCOPED_TRACE(testing::Message() << "world " << which << ", seed " << seed);
      const Prior prior =
          seed % 2 == 0 ? Prior(Anywhere{}) : GaussianPose{sim::PoseOnTour(other, 9.0 * seed), {}};
      Trial trial(world, map, sim::PoseOnTour(world, 13.0 * seed), seed, {.prior = prior});
      int tracked = 0;
      trial.Tour(15, [&] { tracked += trial.state() == State::kTracking; });
      EXPECT_EQ(tracked, 0);
    }
  }
}

}  // namespace
}  // namespace fleetloc
