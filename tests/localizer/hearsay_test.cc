// Poses that the robot's own scans cannot vouch for: given ones, and those from before an outage.

#include "tests/localizer/trial.h"

namespace fleetloc {
namespace {

void DriveUnheard(Trial& trial, double duration_s) {
  for (int i = 0; i < duration_s / Trial::kPeriodS; ++i) trial.robot.FollowTour(Trial::kPeriodS);
}

// The warehouse, with a few pallets in each aisle that tell it from the others.
sim::World WarehouseWithPallets(uint64_t seed) {
  sim::World world = sim::Warehouse();
  Random random(seed);
  for (int aisle = 0; aisle < sim::kWarehouseAisles; ++aisle) {
    double x_m = 7;
    while (x_m < 34) {
      const double y_m = sim::WarehouseMidAisle(aisle).y_m + (random.Uniform() < 0.5 ? 0.7 : -1.4);
      world.racks.push_back(Rectangle({x_m, y_m}, {x_m + 1.1, y_m + 0.7}));
      x_m += 3 + 4 * random.Uniform();
    }
  }
  return world;
}

TEST(OutageTest, ARobotMovedOneAisleIsNeverTrackedInTheOldOne) {
  for (int seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(seed);
    const sim::World world = WarehouseWithPallets(seed);
    Trial trial(world, MapOf(world), sim::PoseOnTour(world, 0), seed);
    trial.Tour(10 + seed);
    trial.robot.Drive({}, /*duration_s=*/30);
    const double aisle_m = sim::WarehouseMidAisle(1).y_m - sim::WarehouseMidAisle(0).y_m;
    trial.robot.Teleport(Shifted(trial.robot.pose(), {0, aisle_m, 0}));
    trial.Hold({.forward_m_s = 1}, 8, [&] { ASSERT_FALSE(trial.misleads()); });
    EXPECT_TRUE(trial.tracked());
  }
}

TEST(OutageTest, OdometryThatRestartsInAGapNeverMisleads) {
  const sim::World world = sim::Warehouse();
  const MapPointer map = MapOf(world);
  for (int seed = 0; seed < 8; ++seed) {
    SCOPED_TRACE(seed);
    Trial trial(world, map, sim::PoseOnTour(world, 0), seed);
    trial.Tour(8 + 3 * seed);
    DriveUnheard(trial, 60);
    trial.tamper = [zero = trial.robot.odometry()](Observation& observation) {
      observation.odom_from_base = Between(zero, *observation.odom_from_base);
    };
    trial.Tour(35, [&] { ASSERT_FALSE(trial.misleads()); });
    EXPECT_TRUE(trial.tracked());
  }
}

TEST(GivenPoseTest, IsBelievedAmongIdenticalAisles) {
  const sim::World world = sim::Warehouse();
  const MapPointer map = MapOf(world);
  for (int aisle = 0; aisle < sim::kWarehouseAisles; ++aisle) {
    SCOPED_TRACE(aisle);
    Trial trial(world, map, sim::WarehouseMidAisle(aisle), aisle);
    trial.Hold({}, 1);
    EXPECT_TRUE(trial.tracked());
  }
}

TEST(GivenPoseTest, ParticlesSharpenARoughOneWithoutASearch) {
  const sim::World world = sim::Warehouse();
  const MapPointer map = MapOf(world);
  const auto tracked_at_once = [&](const v1::Options& options) {
    int count = 0;
    for (int seed = 0; seed < 50; ++seed) {
      Random random(seed);
      const Pose start = sim::PoseOnTour(world, 2.9 * seed);
      const Pose error{random.Uniform(-0.8, 0.8), random.Uniform(-0.8, 0.8),
                       random.Uniform(-0.5, 0.5)};
      const GaussianPose rough{Shifted(start, error), Covariance::FromSigmas(0.5, 0.3)};
      const Trial trial(world, map, start, seed, {.prior = rough, .options = options});
      count += trial.tracked() && !trial.estimate().diagnostics.searched;
    }
    return count;
  };
  EXPECT_GE(tracked_at_once({}), 45);
  v1::Options one_particle;
  one_particle.mutable_particles()->set_min_count(1);
  one_particle.mutable_particles()->set_max_count(1);
  EXPECT_LT(tracked_at_once(one_particle), 40);
}

TEST(GivenPoseTest, IsBelievedWhileGoodsBlockMostOfTheView) {
  const sim::World mapped = sim::Office();
  const MapPointer map = MapOf(mapped);
  for (int seed = 0; seed < 8; ++seed) {
    SCOPED_TRACE(seed);
    const Pose start{14 + 0.2 * seed, 10.2, 0.8 * seed};
    sim::World world = mapped;
    // Five boxes hide two thirds of the view.
    for (int box = 0; box < 5; ++box) {
      const Point centre = start * Pose{.yaw_rad = 1.15 * box} * Point{1.1, 0};
      world.racks.push_back(Rectangle({centre.x_m - 0.35, centre.y_m - 0.35},
                                      {centre.x_m + 0.35, centre.y_m + 0.35}));
    }
    Trial trial(world, map, start, seed,
                {.prior = GaussianPose{Shifted(start, {0.15, -0.1, 0.05}), {}}});
    trial.Hold({}, 3, [&] { ASSERT_FALSE(trial.misleads()); });
    EXPECT_TRUE(trial.right());
    EXPECT_EQ(trial.state(), State::kTracking);
    EXPECT_FALSE(trial.Has(Finding::Kind::kGivenPoseContradicted));
  }
}

TEST(GivenPoseTest, ThatNothingFitsIsNamedAndTheSearchWidens) {
  const sim::World world = sim::Office();
  const MapPointer map = MapOf(world);
  const Pose start{8.9, 3.2, 0.3};
  for (const Prior& prior : {Prior(GaussianPose{{14, 11.8, 1}, {}}),
                             Prior(Region{{19, 9}, {21, 10}, /*yaw_rad=*/2, 0.3})}) {
    Trial trial(world, map, start, 1, {.prior = prior});
    EXPECT_TRUE(trial.Has(Finding::Kind::kGivenPoseContradicted));
    trial.Tour(3, [&] { ASSERT_FALSE(trial.misleads()); });
    EXPECT_TRUE(trial.tracked());
  }
}

}  // namespace
}  // namespace fleetloc
