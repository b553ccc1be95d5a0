#include <cmath>
#include <numbers>

#include "tests/localizer/trial.h"

// Each kind of input that has broken another localizer in the field.
namespace fleetloc {
namespace {

using std::numbers::pi;

class OddRobotTest : public testing::Test {
 protected:
  Trial Start(Trial::Setup setup, uint64_t seed = 1) {
    return {world_, map_, sim::PoseOnTour(world_, 5.0 * seed), seed, std::move(setup)};
  }

  void ExpectTracks(Trial::Setup setup, uint64_t seed = 1) {
    Trial trial = Start(std::move(setup), seed);
    EXPECT_LT(trial.WorstErrorM(15), 0.06);
    EXPECT_EQ(trial.state(), State::kTracking);
  }

  // Rewrites the ranges of every scan.
  std::function<void(Observation&)> WithRanges(
      const std::function<void(std::vector<float>&)>& change) {
    return [this, change](Observation& observation) {
      Scan& scan = observation.scans[0];
      ranges_m_.assign(scan.ranges_m.begin(), scan.ranges_m.end());
      change(ranges_m_);
      scan.range_min_m = 0;
      scan.ranges_m = ranges_m_;
    };
  }

  const sim::World world_ = sim::Office();
  const MapPointer map_ = MapOf(world_);
  std::vector<float> ranges_m_;
  Random random_{3};
};

TEST_F(OddRobotTest, AnyMount) {
  for (int seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    const Mount mount{random_.Uniform(-0.15, 0.15), random_.Uniform(-0.15, 0.15),
                      pi * (seed & 1) + random_.Uniform(-0.2, 0.2),
                      pi * (seed >> 1 & 1) + random_.Uniform(-0.2, 0.2), random_.Uniform(-pi, pi)};
    ExpectTracks({.robot = {.lidars = {{.field_of_view_rad = 4.7, .mount = mount}}}}, seed);
  }
}

TEST_F(OddRobotTest, ClockwiseScansAndAnyStartAngle) {
  for (const double field_of_view_rad : {-2 * pi, -4.0, 2 * pi}) {
    for (const int turns : {-1, 0, 1}) {
      ExpectTracks({.robot = {.lidars = {{.beams = 721, .field_of_view_rad = field_of_view_rad}}},
                    .tamper = [&](Observation& o) { o.scans[0].angle_min_rad += 2 * pi * turns; }});
    }
  }
}

TEST_F(OddRobotTest, BeamCountChangesFromScanToScan) {
  ExpectTracks({.tamper = WithRanges(
                    [&](auto& ranges) { ranges.resize(ranges.size() - random_.Bits() % 40); })});
}

TEST_F(OddRobotTest, FaultyReadingsOfEveryKind) {
  for (const float fault : {0.0F, -1.0F, NAN, INFINITY, -INFINITY, 1e30F}) {
    SCOPED_TRACE(fault);
    ExpectTracks({.tamper = WithRanges([&](auto& ranges) {
                    for (float& range : ranges) range = random_.Uniform() < 0.6 ? fault : range;
                  })});

    Trial trial = Start({});
    trial.Tour(1);
    trial.tamper = WithRanges([&](auto& ranges) { std::ranges::fill(ranges, fault); });
    trial.Tour(1);
    EXPECT_EQ(trial.state(), State::kOdometryOnly);
    EXPECT_LT(trial.error_m(), 0.2);
  }
}

TEST_F(OddRobotTest, SeveralLidarsTogetherOrInTurn) {
  const sim::RobotConfig robot{
      .lidars = {{.beams = 180, .field_of_view_rad = pi, .mount = {.x_m = 0.2}},
                 {.beams = 271,
                  .field_of_view_rad = pi,
                  .mount = {.x_m = -0.2, .roll_rad = pi, .yaw_rad = pi}}}};
  ExpectTracks({.robot = robot});
  int turn = 0;
  ExpectTracks({.robot = robot,
                .tamper = [&](Observation& o) { o.scans.erase(o.scans.begin() + ++turn % 2); }});
}

TEST_F(OddRobotTest, SkewIsUndoneWithOrWithoutAGivenVelocity) {
  const auto spin_error_rad = [&](const std::function<void(Observation&)>& tamper) {
    Trial trial = Start({.robot = {.lidars = {{.sweep_s = 0.12}}}, .tamper = tamper});
    trial.Hold({.turn_rad_s = 1.7}, 5);
    return AngleBetween(trial.pose(), trial.robot.pose());
  };
  EXPECT_LT(spin_error_rad(nullptr), 0.01);
  EXPECT_LT(spin_error_rad([](Observation& o) { o.velocity.reset(); }), 0.01);
  EXPECT_GT(spin_error_rad([](Observation& o) { o.scans[0].time_increment_s = 0; }), 0.04);
}

TEST_F(OddRobotTest, OdometryStartsHugeOrRestartsAnywhere) {
  for (const double restart_after_m : {0.6, 1.5, 4.0, 30.0}) {
    for (const bool announced : {false, true}) {
      SCOPED_TRACE(testing::Message() << restart_after_m << " m, announced " << announced);
      Trial trial = Start({});
      trial.Tour(restart_after_m);
      const Pose old_from_new = announced ? Pose{3e6, -4e6, 2} : trial.robot.odometry();
      trial.tamper = [&](Observation& o) {
        o.odom_from_base = Between(old_from_new, *o.odom_from_base);
        o.odometry_epoch = announced;
      };
      EXPECT_LT(trial.WorstErrorM(5), 0.06);
      EXPECT_TRUE(
          Within(*trial.estimate().map_from_odom * Between(old_from_new, trial.robot.odometry()),
                 trial.robot.pose(), 0.06, 0.02));
    }
  }
}

TEST_F(OddRobotTest, GarbageOrMissingOdometrySamples) {
  for (const double garbage_m : {0.7, 5.0, 1e7}) {
    SCOPED_TRACE(garbage_m);
    int update = 0;
    ExpectTracks({.tamper = [&](Observation& o) {
      o.odom_from_base->x_m += ++update % 30 == 0 ? garbage_m : 0;
    }});
  }
  ExpectTracks({.tamper = [&](Observation& o) {
    if (random_.Uniform() < 0.2) o.odom_from_base.reset();
  }});
}

TEST_F(OddRobotTest, StampsThatStepBackOrAreMonthsOff) {
  for (const double step_s : {-1.32, -3600.0, 3600.0, -280 * 86400.0}) {
    SCOPED_TRACE(step_s);
    ExpectTracks(
        {.tamper = [&](Observation& o) { o.stamp_s += 1.8e9 + (o.stamp_s > 5 ? step_s : 0); }});
  }
  ExpectTracks({.tamper = [](Observation& o) { o.stamp_s = 0; }});
}

TEST_F(OddRobotTest, LostMessagesCostNoMotion) {
  Trial trial = Start({});
  trial.Tour(2);
  for (int i = 0; i < 50; ++i) trial.robot.FollowTour(Trial::kPeriodS);
  trial.Step();
  EXPECT_LT(trial.error_m(), 0.06);
  EXPECT_EQ(trial.state(), State::kTracking);
}

TEST_F(OddRobotTest, OdometryThatLeapsAfterALongPause) {
  for (const double leap_m : {7.0, 5e3, 1e7}) {
    SCOPED_TRACE(leap_m);
    Trial trial = Start({});
    trial.Tour(12);
    trial.tamper = [&](Observation& o) {
      o.stamp_s += 1e7;
      o.odom_from_base->x_m += leap_m;
    };
    trial.Step();
    trial.localizer = Localizer::Create(map_, {}, 1, trial.localizer.Checkpoint()).value();
    EXPECT_LT(trial.TourUntil([&] { return trial.right(); }, 10), 1.5);
  }
}

TEST_F(OddRobotTest, SpinningOnTheSpotDoesNotSlide) {
  Trial::Setup setup;
  v1::MotionOptions& motion = *setup.options.mutable_motion();
  motion.set_rotation_from_rotation(0.2);
  motion.set_rotation_from_translation(0.2);
  motion.set_translation_from_translation(0.2);
  motion.set_translation_from_rotation(0.2);
  Trial trial = Start(setup);
  trial.Hold({.turn_rad_s = 1}, 30, [&] { ASSERT_LT(trial.error_m(), 0.04); });
}

TEST_F(OddRobotTest, WheelsThatSpinInPlace) {
  Trial trial = Start({});
  // Into a room: along the corridor no scan could tell.
  trial.Tour(14);
  double spun_m = 0;
  trial.tamper = [&](Observation& o) {
    o.odom_from_base = *o.odom_from_base * Pose{spun_m += 0.1, 0, 0};
  };
  trial.Hold({}, 3, [&] { ASSERT_LT(trial.error_m(), 0.1); });
}

TEST_F(OddRobotTest, MapOriginIsTurnedOrFarAway) {
  for (const Pose& shift : {Pose{-21.2, -14.9, 1.56}, Pose{5e5, 5.4e6, -2.5}, Pose{0, 0, pi}}) {
    MapLayers layers = sim::GridMapOf(world_, 0.05, 0.07);
    layers.grid->layout.map_from_grid = shift * layers.grid->layout.map_from_grid;
    Trial trial(world_, PreparedMap::Create(std::move(layers)).value(), sim::PoseOnTour(world_, 20),
                1, {.prior = Anywhere{}});
    trial.Tour(10,
               [&] { ASSERT_TRUE(Within(trial.pose(), shift * trial.robot.pose(), 0.05, 0.02)); });
  }
}

TEST_F(OddRobotTest, CoarseAndFineMaps) {
  for (const double resolution_m : {0.02, 0.03, 0.1, 0.2}) {
    SCOPED_TRACE(resolution_m);
    Trial trial(world_, PreparedMap::Create(sim::GridMapOf(world_, resolution_m, 0.07)).value(),
                sim::PoseOnTour(world_, 20), 1, {.prior = Anywhere{}});
    EXPECT_LT(trial.WorstErrorM(15), std::max(resolution_m, 0.04));
    EXPECT_EQ(trial.state(), State::kTracking);
  }
}

TEST_F(OddRobotTest, FacingWestIsFoundLikeAnyHeading) {
  for (const double yaw_rad : {pi, -pi, pi - 1e-3, -pi + 1e-3}) {
    Pose start = sim::PoseOnTour(world_, 20);
    start.yaw_rad = yaw_rad;
    const Trial trial(world_, map_, start, 1, {.prior = Anywhere{}});
    EXPECT_TRUE(trial.right());
    EXPECT_LT(trial.estimate().covariance.yaw_yaw, 0.001);
    EXPECT_GT(trial.estimate().covariance.yaw_yaw, 0);
  }
}

TEST(SparseScanTest, ReturnsBetweenFaultyReadingsAreNoSpikes) {
  const sim::World world = sim::Office();
  std::vector<float> ranges_m;
  const auto keep_every_fourth = [&](Observation& observation) {
    Scan& scan = observation.scans.front();
    ranges_m.assign(scan.ranges_m.size(), NAN);
    for (size_t i = 0; i < ranges_m.size(); i += 4) ranges_m[i] = scan.ranges_m[i];
    scan.ranges_m = ranges_m;
  };
  Trial trial(world, MapOf(world), sim::PoseOnTour(world, 0), 1, {.tamper = keep_every_fourth});
  EXPECT_LT(trial.WorstErrorM(20), 0.05);
  EXPECT_EQ(trial.state(), State::kTracking);
}

}  // namespace
}  // namespace fleetloc
