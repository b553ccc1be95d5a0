#include "client/sim/robot.h"

#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "client/sim/worlds.h"

namespace fleetloc::sim {
namespace {

constexpr double kHalfTurn = std::numbers::pi;

World EmptyRoom() { return {.building = FloorPlan{Rectangle({0, 0}, {10, 6})}}; }

LidarConfig PerfectLidar(int beams) {
  return {
      .beams = beams, .range_sigma_m = 0, .short_share = 0, .missing_share = 0, .random_share = 0};
}

std::vector<float> NextRanges(Robot& robot) {
  const std::span<const float> ranges_m = robot.Observe().scans.front().ranges_m;
  return {ranges_m.begin(), ranges_m.end()};
}

auto AreRanges(const std::vector<float>& ranges_m) {
  return testing::Pointwise(testing::FloatNear(1e-4F), ranges_m);
}

TEST(RobotTest, BeamsFollowTheMount) {
  const auto ranges_from = [](const Mount& mount) {
    LidarConfig lidar = PerfectLidar(4);
    lidar.mount = mount;
    Robot robot(EmptyRoom(), {.lidars = {lidar}}, {3, 2, 0}, 1);
    return NextRanges(robot);
  };
  // Behind, right, ahead and left.
  EXPECT_THAT(ranges_from({}), AreRanges({3, 2, 7, 4}));
  EXPECT_THAT(ranges_from({.roll_rad = kHalfTurn}), AreRanges({3, 4, 7, 2}));
  EXPECT_THAT(ranges_from({.x_m = 1, .yaw_rad = kHalfTurn / 2}), AreRanges({2, 6, 4, 4}));
  EXPECT_THAT(ranges_from({.x_m = 2.5, .pitch_rad = std::acos(0.9)}),
              AreRanges({5.5 / 0.9, 2, 5, 4}));
}

TEST(RobotTest, LaterBeamsAreMeasuredFurtherOn) {
  LidarConfig lidar = PerfectLidar(4);
  lidar.sweep_s = 0.4;
  Robot robot(EmptyRoom(), {.lidars = {lidar}}, {2, 2, 0}, 1);
  robot.Drive({.forward_m_s = 1}, 1);
  EXPECT_THAT(NextRanges(robot), AreRanges({3, 2, 6.8, 4}));
}

TEST(RobotTest, FaultsComeAtTheirRates) {
  const LidarConfig lidar{.beams = 20000,
                          .field_of_view_rad = 1e-3,
                          .range_sigma_m = 0.03,
                          .short_share = 0.04,
                          .missing_share = 0.02,
                          .random_share = 0.01};
  Robot robot(EmptyRoom(), {.lidars = {lidar}}, {5, 3, 0}, 1);
  const std::vector<float> ranges_m = NextRanges(robot);
  const auto share = [&](float low_m, float high_m) {
    return std::ranges::count_if(ranges_m, [&](float r) { return r >= low_m && r <= high_m; }) /
           2e4;
  };
  EXPECT_NEAR(share(10, INFINITY), 0.02, 0.004);
  EXPECT_NEAR(share(0, 4.85), 0.044, 0.005);
  EXPECT_NEAR(share(5.15, 10), 0.005, 0.002);
  EXPECT_NEAR(share(4.97, 5.03), 0.93 * 0.683, 0.015);
}

TEST(RobotTest, ACrowdShortensItsShareOfBeamsAndBlindnessAll) {
  Robot robot(EmptyRoom(), {.lidars = {PerfectLidar(360)}}, {5, 3, 0}, 1);
  const std::vector<float> clear_m = NextRanges(robot);
  robot.SetCrowd(0.7);
  const std::vector<float> crowded_m = NextRanges(robot);
  int shortened = 0;
  for (size_t i = 0; i < clear_m.size(); ++i) shortened += crowded_m[i] < clear_m[i];
  EXPECT_EQ(shortened, 252);
  robot.SetBlind(true);
  EXPECT_THAT(NextRanges(robot), testing::Each(INFINITY));
}

TEST(RobotTest, OdometryHasItsStatedFaultsAndMissesATeleport) {
  Robot robot(EmptyRoom(), {.odometry = {.distance_sigma_m = 0, .turn_sigma_rad = 0}}, {1, 1, 0},
              1);
  robot.Drive({.forward_m_s = 1}, 2);
  robot.Teleport({5, 5, 1});
  robot.Drive({.turn_rad_s = 1}, 1);
  EXPECT_NEAR(robot.odometry().x_m, 2.06, 1e-3);
  EXPECT_NEAR(robot.odometry().yaw_rad, 2 * 0.015 + 0.98, 1e-12);
  EXPECT_EQ(robot.pose().position(), (Point{5, 5}));
}

TEST(RobotTest, StopsBeforeAWall) {
  Robot robot(EmptyRoom(), {}, {9, 3, 0}, 1);
  for (int i = 0; i < 30; ++i) robot.Drive({.forward_m_s = 1}, 0.1);
  EXPECT_NEAR(robot.pose().x_m, 9.85, 0.1);
}

TEST(RobotTest, SeesTheLandmarksInViewThatNoWallHides) {
  World world = EmptyRoom();
  world.racks = {Rectangle({4, 2.5}, {5, 3.5})};
  world.landmarks = {{1, {6, 3}}, {2, {5, 6}}, {3, {0, 3}}, {4, {10, 0}}};
  const LandmarkSensorConfig sensor{
      .field_of_view_rad = 3, .range_sigma_m = 0, .bearing_sigma_rad = 0};
  Robot robot(world, {.landmark_sensor = sensor}, {1, 3, 0}, 1);
  const std::vector<Sighting> sightings = robot.Observe().sightings;
  ASSERT_EQ(sightings.size(), 1);
  EXPECT_EQ(sightings[0].id, 2);
  EXPECT_NEAR(*sightings[0].range_m, 5, 1e-12);
  EXPECT_NEAR(*sightings[0].bearing_rad, std::atan2(3, 4), 1e-12);
}

TEST(RobotTest, TheSeedFixesTheReadings) {
  const auto ranges = [](uint64_t seed) {
    Robot robot(Office(), {}, PoseOnTour(Office(), 0), seed);
    robot.FollowTour(0.1);
    return NextRanges(robot);
  };
  EXPECT_EQ(ranges(1), ranges(1));
  EXPECT_NE(ranges(1), ranges(2));
}

TEST(WorldsTest, ARobotSetDownAnywhereDrivesWholeLapsOfTheTour) {
  Random random(1);
  for (const World& world :
       {DoorCorridor(), Hallway(), BeaconField(), RingCorridor(), Office(), Warehouse()}) {
    for (int i = 0; i < 40; ++i) {
      const double step_s = i % 2 == 0 ? 0.1 : 0.5;
      Robot robot(WithRacksChanged(world, i % 3 == 0 ? 0.33 : 0, i), {}, {}, 1);
      robot.Teleport(RandomFreePose(robot.world(), random));
      const double goal_m = 1.2 * TourLengthM(world);
      while (robot.driven_m() < goal_m && robot.time_s() < 3 * goal_m) robot.FollowTour(step_s);
      ASSERT_GE(robot.driven_m(), goal_m) << robot.pose().x_m << ", " << robot.pose().y_m;
    }
  }
}

TEST(WorldsTest, TheAislesLookAlikeInTheMiddleAndNotAtEitherEnd) {
  const auto most_difference_m = [](int aisle, double ahead_m) {
    const auto ranges_in = [&](int which) {
      Robot robot(Warehouse(), {.lidars = {PerfectLidar(360)}},
                  WarehouseMidAisle(which) * Pose{.x_m = ahead_m}, 1);
      return NextRanges(robot);
    };
    const std::vector<float> first = ranges_in(0);
    const std::vector<float> other = ranges_in(aisle);
    float most_m = 0;
    for (size_t i = 0; i < first.size(); ++i) {
      most_m = std::max(most_m, std::abs(std::min(first[i], 10.0F) - std::min(other[i], 10.0F)));
    }
    return most_m;
  };
  for (int aisle = 1; aisle < kWarehouseAisles; ++aisle) {
    EXPECT_LT(most_difference_m(aisle, 0), 1e-4);
    EXPECT_GT(most_difference_m(aisle, -13), 0.5);
    EXPECT_GT(most_difference_m(aisle, 13), 0.5);
  }
}

TEST(WorldsTest, ScansEndOnTheWallsOfATurnedGrid) {
  const OccupancyGrid grid = *GridMapOf(Office(), 0.05, 0.3).grid;
  Robot robot(Office(), {.lidars = {PerfectLidar(90)}}, PoseOnTour(Office(), 24), 1);
  const Scan scan = robot.Observe().scans.front();
  for (size_t i = 0; i < scan.ranges_m.size(); ++i) {
    if (std::isinf(scan.ranges_m[i])) continue;
    const Pose beam{.yaw_rad = scan.angle_min_rad + i * scan.angle_increment_rad};
    EXPECT_EQ(grid.At(robot.pose() * (beam * Point{scan.ranges_m[i], 0})), Cell::kOccupied);
  }
}

TEST(WorldsTest, ChangesTheStatedShareOfRacks) {
  const std::vector<Polygon> before = Warehouse().racks;
  const std::vector<Polygon> after = WithRacksChanged(Warehouse(), 0.3, 1).racks;
  EXPECT_EQ(after.size(), 34);
  EXPECT_EQ(std::ranges::count_if(
                after, [&](const Polygon& rack) { return std::ranges::count(before, rack) == 1; }),
            28);
}

}  // namespace
}  // namespace fleetloc::sim
