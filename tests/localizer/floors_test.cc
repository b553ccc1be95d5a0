#include <cmath>
#include <numbers>

#include "core/geometry/polygon.h"
#include "fleetloc/v1/filter_state.pb.h"
#include "tests/localizer/trial.h"

namespace fleetloc {
namespace {

constexpr Point kCar = {12, -1.3};

// A hall of 24 m by 14 m with a lift in the south. The same `stock` gives the same furniture.
sim::World Storey(uint64_t stock, bool door_shut = false) {
  sim::World world = {
      .building =
          FloorPlan{Rectangle({0.03, -2.6}, {23.97, 13.98}),
                    {Rectangle({0, -2.7}, {10.9, -0.2}), Rectangle({13.1, -2.7}, {24, -0.2}),
                     Rectangle({0, -0.21}, {11.4, 0}), Rectangle({12.6, -0.21}, {24, 0})}},
      .bounds = {{0, -2.6}, {24, 14}},
      .tour = {{3, 3}, {12, 3}, kCar, {12, 3}, {21, 3}, {21, 11}, {3, 11}}};
  Random random(stock);
  for (int i = 0; i < 14; ++i) {
    const Point corner = i < 8 ? Point{random.Uniform(4.5, 18), random.Uniform(4.5, 8.5)}
                               : Point{random.Uniform(0, 7) + 15 * (i % 2), i < 11 ? 0.1 : 12.6};
    world.racks.push_back(Rectangle(
        corner, {corner.x_m + random.Uniform(0.6, 1.5), corner.y_m + random.Uniform(0.6, 1.2)}));
  }
  if (door_shut) world.racks.push_back(Rectangle({11.3, -0.2}, {12.7, -0.1}));
  return world;
}

struct Level {
  uint64_t stock = 0;
  Pose map_from_world;
  // Each mapping run leaves the walls in other cells.
  double grid_yaw_rad = 0.07;
  double resolution_m = 0.05;

  MapPointer Map() const {
    MapLayers layers = sim::GridMapOf(Storey(stock), resolution_m, grid_yaw_rad);
    Pose& map_from_grid = layers.grid->layout.map_from_grid;
    map_from_grid = map_from_world * map_from_grid;
    return PreparedMap::Create(std::move(layers)).value();
  }
};

struct Tower {
  explicit Tower(std::vector<Level> from) : levels(std::move(from)) {
    for (const Level& level : levels) maps.push_back(level.Map());
  }

  std::vector<Level> levels;
  std::vector<MapPointer> maps;
};

const Tower& DifferentFloors() {
  static const Tower tower({{1}, {2}, {3}});
  return tower;
}

const Tower& FloorsInOwnFrames() {
  static const Tower tower({{1}, {2, {500, -300, 2}}, {3, {-80, 40, -1}}});
  return tower;
}

// Floors 1 and 2 are built alike, and were mapped apart.
const Tower& TwinFloors() {
  static const Tower tower({{1}, {2, {}, 0.21}, {2, {}, -0.4, 0.08}});
  return tower;
}

v1::Options ParticleOptions() {
  v1::Options options;
  options.mutable_refinement()->set_enabled(false);
  options.mutable_recovery()->set_method(v1::RecoveryOptions::METHOD_AUGMENTED);
  return options;
}

// A robot in a tower. Every update fails the test if it promises a wrong pose or floor.
class Visit {
 public:
  struct Setup {
    size_t floor = 0;
    double start_m = 0;
    Prior prior = Anywhere{};
    v1::Options options;
    sim::LidarConfig lidar;
  };

  Visit(const Tower& tower, uint64_t seed, const Setup& setup)
      : localizer(Localizer::Create(tower.maps, setup.options, seed, setup.prior).value()),
        tower_(tower),
        floor_(setup.floor),
        walls_(sim::WallsOf(Storey(tower.levels[floor_].stock))),
        robot_(Storey(0), {.lidars = {}}, sim::PoseOnTour(Storey(0), setup.start_m), seed),
        lidar_(setup.lidar, Random(seed)) {}

  void Tour(double distance_m, const std::function<void()>& each = [] {}) {
    for (const double goal_m = robot_.driven_m() + distance_m; robot_.driven_m() < goal_m;) {
      Step();
      each();
    }
  }

  void EnterLift() {
    while (Distance(robot_.pose().position(), kCar) > 0.3) Step();
  }

  void Wait(double duration_s) {
    for (int i = 0; i < duration_s / Trial::kPeriodS; ++i) {
      robot_.Drive({}, Trial::kPeriodS);
      Observe();
    }
  }

  // Until the robot sees out of the car again, the floor that it left will do.
  void ShutDoor() {
    walls_ = IndexedFloorPlan(sim::WallsOf(Storey(0, /*door_shut=*/true)));
    excused_ = true;
  }
  void OpenDoorAt(size_t floor, bool in_view = true) {
    floor_ = floor;
    walls_ = IndexedFloorPlan(sim::WallsOf(Storey(tower_.levels[floor].stock)));
    excused_ = !in_view;
  }
  void RideTo(size_t floor, bool door_in_view = true) {
    EnterLift();
    ShutDoor();
    Wait(8);
    OpenDoorAt(floor, door_in_view);
    Wait(1);
  }

  Pose truth() const { return tower_.levels[floor_].map_from_world * robot_.pose(); }
  const Estimate& estimate() const { return localizer.estimate(); }
  bool right() const {
    return estimate().floor == floor_ && Distance(estimate().map_from_base.value(), truth()) < 0.5;
  }
  bool tracked() const { return estimate().state == State::kTracking && right(); }

  Localizer localizer;
  // Whether updates reach the localizer.
  bool connected = true;
  std::function<void(const Observation&)> also_send;

 private:
  void Step() {
    robot_.FollowTour(Trial::kPeriodS);
    excused_ &= Distance(robot_.pose().position(), kCar) < 0.5;
    Observe();
  }

  void Observe() {
    Observation observation = robot_.Observe();
    if (!connected) return;
    observation.scans = {lidar_.Sweep(walls_, robot_.pose(), {}, {})};
    ASSERT_EQ(localizer.Update(observation), absl::OkStatus());
    if (also_send) also_send(observation);
    if (excused_ || testing::Test::HasFailure() || estimate().state != State::kTracking || right())
      return;
    ADD_FAILURE() << "tracking on floor " << estimate().floor << " after " << robot_.time_s()
                  << " s";
  }

  const Tower& tower_;
  size_t floor_;
  bool excused_ = false;
  IndexedFloorPlan walls_;
  sim::Robot robot_;
  sim::Lidar lidar_;
};

Prior AtStart() { return GaussianPose{sim::PoseOnTour(Storey(0), 0)}; }

TEST(FloorsTest, TheRobotIsFoundOnTheFloorThatItIsOn) {
  for (const Tower* tower : {&DifferentFloors(), &FloorsInOwnFrames()}) {
    for (size_t seed = 0; seed < 6; ++seed) {
      SCOPED_TRACE(seed);
      Visit visit(*tower, seed, {.floor = seed % 3, .start_m = 18 + 6.0 * seed});
      visit.Tour(5);
      EXPECT_TRUE(visit.tracked());
    }
  }
}

TEST(FloorsTest, AGivenPoseOrRegionHoldsOnAnyFloorThatItLiesOn) {
  for (const Prior& prior :
       {AtStart(), Prior(Region{{0, 0}, {8, 8}}), Prior(Region{{2, 2}, {4, 4}, 0, 0.3})}) {
    SCOPED_TRACE(prior.index());
    Visit visit(DifferentFloors(), 1, {.floor = 2, .prior = prior});
    EXPECT_THAT(visit.estimate().state, testing::AnyOf(State::kAmbiguous, State::kSearching));
    visit.Tour(3);
    EXPECT_TRUE(visit.tracked());
  }

  const Tower& tower = FloorsInOwnFrames();
  const Pose start = tower.levels[1].map_from_world * sim::PoseOnTour(Storey(0), 0);
  const Visit visit(tower, 1, {.floor = 1, .prior = GaussianPose{start}});
  EXPECT_EQ(visit.estimate().state, State::kOdometryOnly);
  EXPECT_TRUE(visit.right());
  EXPECT_THAT(Localizer::Create(tower.maps, {}, 1, GaussianPose{{200, 200, 0}}).status().message(),
              testing::HasSubstr("off each of the 3 maps"));
}

TEST(FloorsTest, FloorsThatAreBuiltAlikeStayAmbiguous) {
  for (const Prior& prior : {AtStart(), Prior(Anywhere{})}) {
    Visit visit(TwinFloors(), 1, {.floor = 2, .prior = prior});
    visit.Tour(3);
    visit.Tour(200, [&] { ASSERT_EQ(visit.estimate().state, State::kAmbiguous); });

    const Belief belief = visit.localizer.belief();
    ASSERT_GE(belief.clusters.size(), 2);
    EXPECT_THAT((std::vector{belief.clusters[0].floor, belief.clusters[1].floor}),
                testing::UnorderedElementsAre(1, 2));
    EXPECT_LT(Distance(belief.clusters[1].mean, visit.truth()), 0.1);
  }
}

TEST(FloorsTest, TheParticlesAreThoseOfTheEstimatesFloor) {
  const Tower tower({{2}, {2, {500, 0, 0}}});
  Visit visit(tower, 1, {});
  visit.Tour(5);
  const Belief belief = visit.localizer.belief();
  ASSERT_EQ(belief.estimate.state, State::kAmbiguous);
  const Pose pose = belief.estimate.map_from_base.value();
  EXPECT_NEAR(
      ProbabilityOf(belief.particles, {{pose.x_m - 1, pose.y_m - 1}, {pose.x_m + 1, pose.y_m + 1}}),
      1, 0.01);
  EXPECT_NEAR(belief.clusters.at(0).weight, 0.5, 0.1);
}

TEST(LiftTest, ARideIsNoticedAndCountsAsAJump) {
  for (const Tower* tower : {&DifferentFloors(), &FloorsInOwnFrames()}) {
    for (size_t seed = 0; seed < 4; ++seed) {
      SCOPED_TRACE(seed);
      Visit visit(*tower, seed, {.prior = AtStart()});
      visit.EnterLift();
      ASSERT_TRUE(visit.tracked());
      const uint32_t jumps = visit.estimate().jump_count;
      visit.RideTo(1 + seed % 2);
      visit.Tour(6);
      EXPECT_TRUE(visit.tracked());
      EXPECT_EQ(visit.estimate().jump_count, jumps + 1);
    }
  }
}

TEST(LiftTest, ARideToOneOfTwoFloorsThatAreAlikeEndsAmbiguous) {
  Visit visit(TwinFloors(), 1, {.prior = AtStart()});
  visit.RideTo(2);
  visit.Tour(15);
  EXPECT_EQ(visit.estimate().state, State::kAmbiguous);
  EXPECT_NE(visit.estimate().floor, 0);
}

TEST(LiftTest, ARideBetweenFloorsThatAreAlikeEndsAmbiguousWatchedOrNot) {
  for (const bool connected : {true, false}) {
    SCOPED_TRACE(connected);
    Visit visit(TwinFloors(), 1, {.floor = 1});
    // Only here has the robot's floor no twin.
    const Tower& tower = DifferentFloors();
    visit.localizer = Localizer::Create(tower.maps, {}, 1, AtStart()).value();
    visit.Tour(10);
    visit.localizer.SetMap(2, TwinFloors().maps[2]);
    visit.Tour(1);
    ASSERT_TRUE(visit.tracked());

    visit.connected = connected;
    visit.RideTo(2);
    visit.Tour(2);
    visit.connected = true;
    visit.Tour(10);
    EXPECT_EQ(visit.estimate().state, State::kAmbiguous);
  }
}

TEST(LiftTest, ARideToAFloorWithoutAMapEndsOnNoneOfTheOthers) {
  const Tower& tower = DifferentFloors();
  Visit visit(tower, 1, {});
  visit.localizer = Localizer::Create({tower.maps[0], tower.maps[1]}, {}, 1, AtStart()).value();
  visit.RideTo(2);
  visit.Tour(20);
  EXPECT_NE(visit.estimate().state, State::kTracking);
}

TEST(LiftTest, ALidarThatFacesAwayFromTheDoorNoticesTheRideAsTheRobotLeaves) {
  Visit visit(FloorsInOwnFrames(), 1,
              {.prior = AtStart(), .lidar = {.field_of_view_rad = std::numbers::pi}});
  visit.RideTo(2, /*door_in_view=*/false);
  visit.Tour(8);
  EXPECT_TRUE(visit.tracked());
}

TEST(LiftTest, ARideIsNoticedThoughTheLinkWasDown) {
  for (const size_t floor : {0, 1}) {
    Visit visit(FloorsInOwnFrames(), 1, {.prior = AtStart()});
    visit.Tour(10);
    ASSERT_TRUE(visit.tracked());
    visit.connected = false;
    visit.RideTo(floor);
    visit.Tour(2);
    visit.connected = true;
    visit.Tour(6);
    EXPECT_TRUE(visit.tracked());
  }
}

TEST(LiftTest, WaitingInTheOpenIsNoRideAndCostsNoMoreThanOnOneFloor) {
  Visit visit(DifferentFloors(), 1, {.prior = AtStart()});
  visit.Tour(5);
  visit.also_send = [&](const Observation&) {
    ASSERT_TRUE(visit.tracked());
    ASSERT_FALSE(visit.estimate().diagnostics.searched);
    ASSERT_EQ(visit.estimate().diagnostics.hypothesis_count, 1);
  };
  visit.Wait(30);
  visit.Tour(60);
}

TEST(LiftTest, ParticlesAloneNoticeARide) {
  Visit visit(DifferentFloors(), 1, {.prior = AtStart(), .options = ParticleOptions()});
  visit.EnterLift();
  ASSERT_TRUE(visit.tracked());
  visit.RideTo(2);
  visit.Tour(12);
  EXPECT_TRUE(visit.tracked());
}

TEST(FloorsStateTest, ASavedStateGoesOnExactlyThroughARide) {
  const Tower& tower = FloorsInOwnFrames();
  Visit visit(tower, 1, {.floor = 1});
  std::optional<Localizer> restored;
  int updates = 0;
  visit.also_send = [&](const Observation& observation) {
    if (restored) {
      ASSERT_EQ(restored->Update(observation), absl::OkStatus());
      ASSERT_EQ(restored->estimate().map_from_base, visit.estimate().map_from_base);
      ASSERT_EQ(restored->estimate().floor, visit.estimate().floor);
      ASSERT_EQ(restored->estimate().state, visit.estimate().state);
      ASSERT_EQ(restored->estimate().jump_count, visit.estimate().jump_count);
    }
    if (updates++ % 7 > 0) return;
    restored = Localizer::Create(tower.maps, {}, 0, visit.localizer.Save()).value();
  };
  visit.RideTo(2);
  visit.Tour(6);
  EXPECT_TRUE(visit.tracked());
}

TEST(FloorsStateTest, ACheckpointKeepsTheFloorUnlessARideIsUnderWay) {
  Visit visit(DifferentFloors(), 1, {.floor = 1, .prior = AtStart()});
  visit.Tour(5);
  // These have the robot's floor twice, so only the checkpoint tells which it is on.
  const std::vector<MapPointer>& maps = TwinFloors().maps;
  visit.localizer = Localizer::Create(maps, {}, 0, visit.localizer.Checkpoint()).value();
  visit.Wait(0.1);
  EXPECT_TRUE(visit.tracked());

  visit.EnterLift();
  visit.ShutDoor();
  visit.Wait(8);
  EXPECT_FALSE(visit.localizer.PlaceLastScans());
  visit.localizer = Localizer::Create(maps, {}, 0, visit.localizer.Checkpoint()).value();
  visit.OpenDoorAt(1);
  visit.Tour(8);
  EXPECT_EQ(visit.estimate().state, State::kAmbiguous);
}

TEST(FloorsStateTest, APlaceOnAFloorThatIsMissingIsDropped) {
  const Tower& tower = DifferentFloors();
  Visit visit(tower, 1, {.floor = 2, .prior = AtStart()});
  visit.Tour(5);
  for (const SavedState& state : {visit.localizer.Save(), visit.localizer.Checkpoint()}) {
    const Localizer restored = Localizer::Create(tower.maps[0], {}, 0, state).value();
    EXPECT_EQ(restored.estimate().state, State::kSearching);
    EXPECT_EQ(restored.estimate().floor, 0);
    EXPECT_THAT(restored.belief().clusters, testing::IsEmpty());
  }
}

TEST(FloorsStateTest, AStateOfAnotherLayoutGoesOnFromItsPlaces) {
  const Tower& tower = DifferentFloors();
  Visit visit(tower, 1, {.floor = 1, .prior = AtStart()});
  visit.Tour(5);
  v1::FilterState saved;
  ASSERT_TRUE(saved.ParseFromString(visit.localizer.Save().bytes));
  saved.mutable_internals()->set_layout(3);
  visit.localizer =
      Localizer::Create(tower.maps, {}, 0, SavedState{saved.SerializeAsString()}).value();
  visit.Wait(0.1);
  EXPECT_TRUE(visit.tracked());
}

TEST(FloorsTest, TheirNumberIsChecked) {
  for (const size_t count : {size_t{0}, Localizer::kMaxFloors + 1}) {
    EXPECT_TRUE(absl::IsInvalidArgument(
        Localizer::Create(std::vector(count, DifferentFloors().maps[0]), {}, 0, Anywhere{})
            .status()));
  }
}

TEST(SetMapTest, KeepsTheEstimateAndNoScanLeavesTracking) {
  for (const v1::Options& options : {v1::Options(), ParticleOptions()}) {
    Visit visit(DifferentFloors(), 1, {.floor = 1, .prior = AtStart(), .options = options});
    visit.Tour(6);
    const uint32_t jumps = visit.estimate().jump_count;
    visit.also_send = [&](const Observation&) { ASSERT_TRUE(visit.tracked()); };
    for (int version = 0; version < 6; ++version) {
      const Estimate before = visit.estimate();
      // The localizer holds the only reference to each version.
      visit.localizer.SetMap(1, Level{2, {}, 0.1 * version}.Map());
      EXPECT_EQ(visit.estimate().map_from_base, before.map_from_base);
      EXPECT_EQ(visit.estimate().covariance, before.covariance);
      EXPECT_TRUE(visit.tracked());
      const std::vector<ClassifiedBeam> beams = visit.localizer.ClassifyLastScans();
      EXPECT_GT(std::ranges::count(beams, BeamClass::kHit, &ClassifiedBeam::beam_class),
                0.8 * beams.size());
      EXPECT_EQ(visit.localizer.PlaceLastScans().has_value(), options.refinement().enabled());
      version % 2 == 0 ? visit.Tour(1) : visit.Wait(1);
    }
    EXPECT_EQ(visit.estimate().jump_count, jumps);
  }
}

TEST(SetMapTest, ScansAreHeldAgainstTheNewVersion) {
  const Tower& tower = DifferentFloors();
  Visit visit(tower, 1, {.prior = AtStart()});
  // The furniture of the robot's floor is out of date.
  visit.localizer = Localizer::Create(tower.maps[1], {}, 1, AtStart()).value();
  visit.Tour(5);
  EXPECT_LT(visit.estimate().map_fit, 0.8);
  visit.localizer.SetMap(0, tower.maps[0]);
  visit.Wait(0.1);
  EXPECT_GT(visit.estimate().map_fit, 0.9);

  visit.localizer.SetMap(0, PreparedMap::Create(sim::ExactMapOf(sim::BeaconField())).value());
  EXPECT_THAT(visit.localizer.ClassifyLastScans(), testing::IsEmpty());
  EXPECT_EQ(visit.localizer.Update({.stamp_s = 6}), absl::OkStatus());
}

// Beacons with ids from `first_id` on, turned about the field's middle.
sim::World BeaconFloor(uint32_t first_id, double yaw_rad) {
  sim::World world = sim::BeaconField();
  for (Landmark& landmark : world.landmarks) {
    landmark.id = first_id++;
    landmark.position = Pose{10, 10, yaw_rad} * (Pose{-10, -10, 0} * landmark.position);
  }
  return world;
}

// The estimates of a robot without a lidar that drives 30 m in each of `worlds` in turn.
std::vector<Estimate> AmongBeacons(const std::vector<sim::World>& floors,
                                   const std::vector<size_t>& visited, uint64_t seed) {
  std::vector<MapPointer> maps;
  std::vector<sim::Robot> robots;
  for (const sim::World& world : floors) {
    maps.push_back(PreparedMap::Create(sim::ExactMapOf(world)).value());
    robots.emplace_back(
        world, sim::RobotConfig{.lidars = {}, .landmark_sensor = sim::LandmarkSensorConfig{}},
        sim::PoseOnTour(world, 0), seed);
  }
  Localizer localizer = Localizer::Create(maps, {}, seed, Anywhere{}).value();
  std::vector<Estimate> estimates;
  for (const size_t floor : visited) {
    for (int i = 0; i < 300; ++i) {
      for (sim::Robot& robot : robots) robot.FollowTour(Trial::kPeriodS);
      EXPECT_EQ(localizer.Update(robots[floor].Observe()), absl::OkStatus());
    }
    estimates.push_back(localizer.estimate());
    EXPECT_LT(Distance(estimates.back().map_from_base.value(), robots[floor].pose()), 0.5);
  }
  return estimates;
}

TEST(FloorLayersTest, BeaconsTellTheFloorOfARobotWithoutALidar) {
  for (uint64_t seed = 0; seed < 3; ++seed) {
    SCOPED_TRACE(seed);
    const std::vector<size_t> visited = {1, 0, 2};
    const std::vector<Estimate> estimates =
        AmongBeacons({BeaconFloor(10, 0), BeaconFloor(20, 0), BeaconFloor(30, 1)}, visited, seed);
    for (size_t i = 0; i < visited.size(); ++i) {
      EXPECT_EQ(estimates[i].floor, visited[i]);
      EXPECT_EQ(estimates[i].state, State::kTracking);
    }
    EXPECT_EQ(AmongBeacons({BeaconFloor(10, 0), BeaconFloor(10, 0)}, {1}, seed)[0].state,
              State::kAmbiguous);
  }
}

TEST(FloorLayersTest, OneTagTellsTwoFloorsWithTheSameWallsApart) {
  sim::World tagged = Storey(1);
  tagged.landmarks = {{7, {21, 13}}};
  Trial trial(tagged, MapOf(tagged), sim::PoseOnTour(tagged, 18), 1,
              {.robot = {.landmark_sensor = sim::LandmarkSensorConfig{}}});
  trial.localizer = Localizer::Create({MapOf(Storey(1)), MapOf(tagged)}, {}, 1, Anywhere{}).value();
  trial.Tour(5);
  EXPECT_EQ(trial.state(), State::kAmbiguous);
  trial.Tour(12);
  EXPECT_TRUE(trial.tracked());
  EXPECT_EQ(trial.estimate().floor, 1);
}

TEST(FloorLayersTest, ScansNeedWallsOnEveryFloor) {
  const sim::World world = Storey(1);
  Localizer localizer =
      Localizer::Create(
          {MapOf(world), PreparedMap::Create(sim::ExactMapOf(sim::BeaconField())).value()}, {}, 1,
          Anywhere{})
          .value();
  sim::Robot robot(world, {}, sim::PoseOnTour(world, 0), 1);
  EXPECT_THAT(localizer.Update(robot.Observe()).message(),
              testing::HasSubstr("one of the maps has no grid"));
}

}  // namespace
}  // namespace fleetloc
