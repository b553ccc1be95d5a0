#include <numbers>

#include "fleetloc/v1/calibration.pb.h"
#include "tests/localizer/trial.h"

namespace fleetloc {
namespace {

using Kind = Finding::Kind;

class FaultTest : public testing::TestWithParam<int> {
 protected:
  Trial Start(Trial::Setup setup = {}) const {
    return {world_, MapOf(world_), sim::PoseOnTour(world_, 13.0 * GetParam()),
            static_cast<uint64_t>(GetParam()), std::move(setup)};
  }

  sim::World world_ = sim::Office();
};

INSTANTIATE_TEST_SUITE_P(Seeds, FaultTest, testing::Range(0, 4));

TEST_P(FaultTest, ASoundRobotOnAGoodMapHasNoFindings) {
  Trial trial = Start();
  trial.Tour(30, [&] { ASSERT_THAT(trial.estimate().findings, testing::IsEmpty()); });
}

TEST(MapFindingTest, TellsAStaleMapFromAMissingOneAndFromACrowd) {
  const sim::World world = sim::Office();
  const auto findings_with = [&](const MapLayers& map, double crowd) {
    Trial trial(world, PreparedMap::Create(map).value(), sim::PoseOnTour(world, 0), 1);
    trial.Tour(9);
    trial.robot.SetCrowd(crowd);
    trial.Tour(2.5);
    trial.Hold({}, 5);
    EXPECT_TRUE(trial.right());
    return trial.estimate().findings;
  };
  // The robot ends in the room of x from 5.3 to 11.6 m and y up to 5.7 m.
  sim::World partitioned = world;
  partitioned.racks.push_back(Rectangle({5.3, 2.2}, {11.6, 2.4}));
  partitioned.racks.push_back(Rectangle({7.6, 2.4}, {7.8, 5.7}));
  EXPECT_THAT(findings_with(sim::GridMapOf(partitioned), 0),
              testing::ElementsAre(Finding{Kind::kStaleMap}));

  MapLayers cut = sim::GridMapOf(world);
  const GridLayout& layout = cut.grid->layout;
  for (size_t i = 0; i < layout.cell_count(); ++i) {
    if (layout.CellCentre(i % layout.width, i / layout.width).y_m < 5.5) {
      cut.grid->cells[i] = Cell::kUnknown;
    }
  }
  EXPECT_THAT(findings_with(cut, 0), testing::ElementsAre(Finding{Kind::kMissingMap}));

  EXPECT_THAT(findings_with(sim::GridMapOf(world), 0.8),
              testing::ElementsAre(Finding{Kind::kBlockedView}));
}

TEST_P(FaultTest, FrozenWheelsAreNamedAndTheScansTakeOver) {
  Trial trial = Start({.robot = {.lidars = {{.range_max_m = 4}}}});
  trial.Tour(5);
  trial.tamper = [frozen = trial.robot.odometry()](Observation& observation) {
    observation.odom_from_base->x_m = frozen.x_m;
    observation.odom_from_base->y_m = frozen.y_m;
    observation.velocity.reset();
  };
  bool named = false;
  trial.Tour(20, [&] {
    ASSERT_FALSE(trial.misleads());
    named |= trial.Has(Kind::kFrozenWheels);
  });
  EXPECT_TRUE(named);
  EXPECT_LT(trial.TourUntil([&] { return trial.right(); }, 10), 10);
}

TEST_P(FaultTest, AFrozenLidarIsNamedAndLeftOut) {
  Trial trial = Start();
  trial.Tour(5);
  std::vector<float> frozen_m;
  trial.tamper = [&](Observation& observation) {
    std::span<const float>& ranges_m = observation.scans[0].ranges_m;
    if (frozen_m.empty()) frozen_m.assign(ranges_m.begin(), ranges_m.end());
    ranges_m = frozen_m;
  };
  trial.Tour(4, [&] { ASSERT_FALSE(trial.misleads()); });
  EXPECT_TRUE(trial.Has(Kind::kFrozenLidar));
  EXPECT_EQ(trial.state(), State::kOdometryOnly);

  trial.tamper = nullptr;
  trial.Tour(3);
  EXPECT_TRUE(trial.tracked());
  EXPECT_FALSE(trial.Has(Kind::kFrozenLidar));
}

TEST_P(FaultTest, AMountThatIsTurnedIsNamedAndNeverTrackedAfter) {
  for (const double yaw_rad : {std::numbers::pi, std::numbers::pi / 2, -0.6}) {
    SCOPED_TRACE(yaw_rad);
    Trial trial =
        Start({.robot = {.lidars = {{.mount = {.yaw_rad = yaw_rad}}}},
               .prior = Anywhere{},
               .tamper = [](Observation& observation) { observation.scans[0].mount = {}; }});
    EXPECT_LT(trial.TourUntil([&] { return trial.Has(Kind::kMountContradictsOdometry); }, 10), 2);
    trial.Tour(10, [&] { ASSERT_NE(trial.state(), State::kTracking); });
  }
}

TEST_P(FaultTest, ScansStampedAtTheEndOfTheSweepAreDatedBack) {
  Trial trial = Start({.robot = {.lidars = {{.sweep_s = Trial::kPeriodS}}}});
  // Each scan arrives with the next update's stamp and odometry.
  std::vector<float> held_m;
  std::vector<float> sent_m;
  trial.tamper = [&](Observation& observation) {
    std::span<const float>& ranges_m = observation.scans[0].ranges_m;
    sent_m = std::exchange(held_m, {ranges_m.begin(), ranges_m.end()});
    if (!sent_m.empty()) ranges_m = sent_m;
  };
  trial.Tour(30);
  EXPECT_NEAR(trial.localizer.calibration().lidars(0).delay_s().value(), Trial::kPeriodS, 0.02);
  std::vector<double> errors_m;
  size_t covered = 0;
  trial.Tour(30, [&] {
    errors_m.push_back(trial.error_m());
    covered += trial.TruthInEllipse();
  });
  EXPECT_LT(Median(errors_m), 0.02);
  EXPECT_GE(covered, 0.9 * errors_m.size());
}

TEST_P(FaultTest, WornWheelsAreLearned) {
  Trial trial =
      Start({.robot = {.odometry = {
                           .distance_scale = 0.94, .turn_scale = 1.05, .drift_rad_per_m = -0.02}}});
  trial.Tour(60);
  const v1::Calibration learned = trial.localizer.calibration();
  EXPECT_NEAR(learned.wheel_scale().value(), 0.94, 0.01);
  EXPECT_NEAR(learned.turn_scale().value(), 1.05, 0.02);
  EXPECT_NEAR(learned.veer_rad_per_m().value(), -0.02, 0.005);
}

TEST_P(FaultTest, WrongTagsAreOutvotedByTheScans) {
  world_.landmarks = {{1, {0.5, 13}}, {2, {23, 0.5}}};
  Trial trial = Start();
  trial.Tour(3);
  trial.tamper = [](Observation& observation) { observation.sightings = {{1, 0.5, 1}}; };
  for (int i = 0; i < 7; ++i) trial.Step();
  EXPECT_TRUE(trial.Has(Kind::kSightingsContradicted));
  trial.tamper = nullptr;
  for (int i = 0; i < 10; ++i) trial.Step();
  EXPECT_TRUE(trial.tracked());
}

TEST_P(FaultTest, ADetectorThatSaysNothingDoesNotStandInForADeadLidar) {
  world_.zones = {{"charger", Rectangle({0.5, 0.2}, {1, 0.7})}};
  Trial trial = Start({.robot = {.zone_sensor = sim::ZoneSensorConfig{.false_alarm_rate = 0}}});
  trial.Tour(3);
  trial.tamper = [](Observation& observation) { observation.scans.clear(); };
  for (int i = 0; i < 10; ++i) trial.Step();
  trial.Tour(3, [&] {
    ASSERT_EQ(trial.state(), State::kOdometryOnly);
    ASSERT_EQ(trial.estimate().map_fit, 0);
  });
}

}  // namespace
}  // namespace fleetloc
