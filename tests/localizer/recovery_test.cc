#include "tests/localizer/trial.h"

namespace fleetloc {
namespace {

Pose FarFrom(const Pose& from, const sim::World& world, Random& random) {
  Pose pose = from;
  while (Distance(pose, from) < 3) pose = sim::RandomFreePose(world, random);
  return pose;
}

TEST(RecoveryTest, FindsItselfFromOneScanStandingStill) {
  const sim::World world = sim::Office();
  const MapPointer map = MapOf(world);
  for (int seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Trial trial(world, map, sim::RandomFreePose(world, random), seed, {.prior = Anywhere{}});
    EXPECT_LT(trial.error_m(), 0.05);
    EXPECT_THAT(trial.state(), testing::AnyOf(State::kTracking, State::kAmbiguous));
  }
}

TEST(RecoveryTest, NoticesAndRepairsAnUnannouncedKidnap) {
  const sim::World world = sim::Office();
  const MapPointer map = MapOf(world);
  std::vector<double> misled_m;
  std::vector<double> wrong_m;
  for (int seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Trial trial(world, map, sim::PoseOnTour(world, 4.0 * seed), seed);
    trial.Tour(5);
    trial.robot.Teleport(FarFrom(trial.robot.pose(), world, random));
    misled_m.push_back(
        trial.TourUntil([&] { return trial.state() != State::kTracking || trial.right(); }, 20));
    wrong_m.push_back(misled_m.back() + trial.TourUntil([&] { return trial.right(); }, 20));
    trial.Tour(5);
    EXPECT_TRUE(trial.right());
    EXPECT_EQ(trial.state(), State::kTracking);
    EXPECT_GE(trial.estimate().jump_count, 1);
  }
  RecordProperty("worst_wrong_m", std::to_string(std::ranges::max(wrong_m)));
  EXPECT_LE(Median(misled_m), 1);
  EXPECT_LE(Median(wrong_m), 1.5);
}

TEST(RecoveryTest, ParkedRobotThatIsCarriedOffIsFoundWithoutDriving) {
  const sim::World world = sim::Office();
  const MapPointer map = MapOf(world);
  for (int seed = 0; seed < 10; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Trial trial(world, map, sim::PoseOnTour(world, 7.0 * seed), seed);
    trial.Tour(3);
    trial.Hold({}, 2);
    trial.robot.Teleport(FarFrom(trial.robot.pose(), world, random));
    trial.Hold({}, 2);
    EXPECT_TRUE(trial.right());
  }
}

TEST(RecoveryTest, RepairsAWrongInitialPoseAndADrill) {
  const sim::World world = sim::Office();
  const MapPointer map = MapOf(world);
  for (int seed = 0; seed < 10; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const Pose start = sim::PoseOnTour(world, 7.0 * seed);
    const GaussianPose sure_but_wrong{FarFrom(start, world, random),
                                      Covariance::FromSigmas(0.01, 0.01)};
    Trial trial(world, map, start, seed, {.prior = sure_but_wrong});
    EXPECT_TRUE(trial.right() || trial.state() != State::kTracking);
    EXPECT_LT(trial.TourUntil([&] { return trial.right(); }, 10), 1.5);

    trial.Tour(4);
    trial.localizer.Displace({2, -1.5, 0.8});
    ASSERT_FALSE(trial.right());
    EXPECT_LT(trial.TourUntil([&] { return trial.right(); }, 10), 1.5);
  }
}

TEST(RecoveryTest, CarriedRobotKeepsItsLastPoseUntilTheNextScan) {
  const sim::World world = sim::Office();
  Trial trial(world, MapOf(world), sim::PoseOnTour(world, 0), 1);
  const Pose before = trial.pose();
  ASSERT_EQ(trial.localizer.Carried(std::nullopt), absl::OkStatus());
  EXPECT_EQ(trial.state(), State::kSearching);
  EXPECT_EQ(trial.pose(), before);
  trial.robot.Teleport(sim::PoseOnTour(world, 25));
  trial.Observe();
  EXPECT_TRUE(trial.right());
}

TEST(AislesTest, NeverHopsToTheNextAisleWhileTracking) {
  const sim::World world = sim::Warehouse();
  const MapPointer map = MapOf(world);
  for (int seed = 0; seed < 5; ++seed) {
    SCOPED_TRACE(seed);
    Trial trial(world, map, sim::PoseOnTour(world, 0), seed);
    EXPECT_LT(trial.WorstErrorM(sim::TourLengthM(world)), 0.7);
    EXPECT_EQ(trial.state(), State::kTracking);
  }
}

TEST(AislesTest, StartMidAisleIsAmbiguousUntilAnEndIsSeen) {
  const sim::World world = sim::Warehouse();
  const MapPointer map = MapOf(world);
  for (int seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    Trial trial(world, map, sim::WarehouseMidAisle(seed % sim::kWarehouseAisles), seed,
                {.prior = Anywhere{}});
    EXPECT_EQ(trial.state(), State::kAmbiguous);
    EXPECT_GE(trial.localizer.belief().clusters.size(), sim::kWarehouseAisles);

    // Neither waiting nor driving between the racks tells the aisles apart.
    trial.Hold({}, 5, [&] { ASSERT_EQ(trial.state(), State::kAmbiguous); });
    EXPECT_EQ(trial.estimate().jump_count, 0);
    trial.Hold({.forward_m_s = 1}, 3, [&] { ASSERT_EQ(trial.state(), State::kAmbiguous); });
    // A guess further down its aisle falls away when the end that it expects is not there.
    EXPECT_LE(trial.estimate().jump_count, 1);

    trial.Hold({.forward_m_s = 1}, 12,
               [&] { ASSERT_TRUE(trial.state() != State::kTracking || trial.right()); });
    EXPECT_EQ(trial.state(), State::kTracking);
  }
}

TEST(AislesTest, ARegionPicksTheAisle) {
  const sim::World world = sim::Warehouse();
  const MapPointer map = MapOf(world);
  for (int aisle = 0; aisle < sim::kWarehouseAisles; ++aisle) {
    const Pose start = sim::WarehouseMidAisle(aisle);
    const Region region{
        {start.x_m - 1, start.y_m - 1}, {start.x_m + 1, start.y_m + 1}, start.yaw_rad, 0.5};
    const Trial trial(world, map, start, aisle, {.prior = region});
    for (const Cluster& cluster : trial.localizer.belief().clusters) {
      EXPECT_TRUE(Within(cluster.mean, start, 1.5, 0.1));
    }
    EXPECT_NEAR(trial.pose().y_m, start.y_m, 0.03);
  }
}

}  // namespace
}  // namespace fleetloc
