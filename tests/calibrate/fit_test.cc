#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <numbers>

#include "client/calibrate/presentation.h"
#include "client/calibrate/surveyor.h"
#include "client/sim/robot.h"
#include "client/sim/worlds.h"

namespace fleetloc::calibrate {
namespace {

using testing::HasSubstr;

constexpr double kDegree = std::numbers::pi / 180;
constexpr double kTickS = 0.02;

struct TestLidar {
  Pose stated;
  Pose real;
  int delay_ticks = 0;
};

// Drives a simulated robot whose lidars take turns, each at 10 Hz, and calibrates it.
Result Calibrated(const std::vector<TestLidar>& lidars, uint64_t seed, double duration_s,
                  const std::function<void(sim::Robot&)>& drive, double stamping_period_s = 0) {
  const sim::World world = sim::Office();
  sim::RobotConfig config{.odometry = {.distance_sigma_m = 0.007, .turn_sigma_rad = 0.005},
                          .lidars = {}};
  for (const TestLidar& lidar : lidars) {
    config.lidars.push_back(
        {.beams = 270,
         .field_of_view_rad = 4.7,
         .mount = {.x_m = lidar.real.x_m, .y_m = lidar.real.y_m, .yaw_rad = lidar.real.yaw_rad}});
  }
  sim::Robot robot(world, config, sim::PoseOnTour(world, 0), seed);
  const GaussianPose start{robot.pose() * lidars[0].real * Inverse(lidars[0].stated)};
  Surveyor surveyor =
      Surveyor::Create(PreparedMap::Create(sim::GridMapOf(world, 0.05, 0.07)).value(), {}, start)
          .value();
  for (const TestLidar& lidar : lidars) surveyor.AddLidar(lidar.stated);

  struct Late {
    size_t lidar;
    Scan scan;
    std::vector<float> ranges_m;
  };
  std::multimap<int, Late> by_tick;
  for (int tick = 0; tick * kTickS < duration_s; ++tick, drive(robot)) {
    if (const size_t lidar = tick % 5; lidar < lidars.size()) {
      const Scan scan = robot.Observe().scans[lidar];
      by_tick.emplace(tick + lidars[lidar].delay_ticks,
                      Late{lidar, scan, {scan.ranges_m.begin(), scan.ranges_m.end()}});
    }
    while (auto due = by_tick.extract(tick)) {
      auto& [lidar, scan, ranges_m] = due.mapped();
      const Pose& stated = lidars[lidar].stated;
      scan.mount = {.x_m = stated.x_m, .y_m = stated.y_m, .yaw_rad = stated.yaw_rad};
      scan.ranges_m = ranges_m;
      const double held_s = stamping_period_s > 0
                                ? stamping_period_s - std::fmod(robot.time_s(), stamping_period_s)
                                : 0;
      EXPECT_EQ(surveyor.Add({.stamp_s = robot.time_s() + held_s,
                              .odom_from_base = robot.odometry(),
                              .scans = {scan}},
                             {&lidar, 1}),
                absl::OkStatus());
    }
  }
  return FitCalibration(surveyor.drive());
}

void Tour(sim::Robot& robot) { robot.FollowTour(kTickS); }

// Close to the truth, and honest about how close.
void ExpectMeasured(const Measured& measured, double truth, double tolerance) {
  EXPECT_TRUE(measured.determined);
  EXPECT_NEAR(measured.value, truth, tolerance);
  EXPECT_NEAR(measured.value, truth, 3 * measured.sigma);
  EXPECT_LT(measured.sigma, tolerance);
}

class FitTest : public testing::TestWithParam<int> {};

INSTANTIATE_TEST_SUITE_P(Seeds, FitTest, testing::Range(0, 3));

TEST_P(FitTest, MeasuresTwoCrookedLateLidarsAndTheWheels) {
  const std::vector<TestLidar> lidars = {{{0.2, 0.1, 0.8}, {0.24, 0.07, 0.8 + 2 * kDegree}, 4},
                                         {{-0.2, -0.1, -2.3}, {-0.17, -0.05, -2.3 - kDegree}, 0}};
  const Result result = Calibrated(lidars, GetParam(), 120, Tour);
  for (size_t i = 0; i < lidars.size(); ++i) {
    SCOPED_TRACE(i);
    ExpectMeasured(result.lidars[i].x_m, lidars[i].real.x_m, 0.006);
    ExpectMeasured(result.lidars[i].y_m, lidars[i].real.y_m, 0.006);
    ExpectMeasured(result.lidars[i].yaw_rad, lidars[i].real.yaw_rad, 0.1 * kDegree);
    ExpectMeasured(result.lidars[i].delay_s, lidars[i].delay_ticks * kTickS, 0.004);
  }
  const sim::OdometryConfig wheels;
  ExpectMeasured(result.wheel_scale, wheels.distance_scale, 0.003);
  ExpectMeasured(result.turn_scale, wheels.turn_scale, 0.004);
  ExpectMeasured(result.veer_rad_per_m, wheels.drift_rad_per_m, 0.002);
}

TEST_P(FitTest, SeesThroughStampsThatComeInBursts) {
  const Result result = Calibrated({{{0.1, 0, 0}, {0.1, 0, 0}, 4}}, GetParam(), 90, Tour, 0.33);
  ExpectMeasured(result.lidars[0].delay_s, 4 * kTickS, 0.02);
  ExpectMeasured(result.wheel_scale, sim::OdometryConfig().distance_scale, 0.005);
  EXPECT_TRUE(result.uneven_stamps);
}

TEST_P(FitTest, FindsALidarThatFacesBackwards) {
  const Result result = Calibrated({{{0.1, 0, 0}, {0.1, 0, 3.1}}}, GetParam(), 60, Tour);
  EXPECT_TRUE(Within(result.lidars[0].mount(), {0.1, 0, 3.1}, 0.02, 0.5 * kDegree));
  EXPECT_NEAR(result.wheel_scale.value, sim::OdometryConfig().distance_scale, 0.01);
}

TEST_P(FitTest, SaysWhatADriveCannotShow) {
  const TestLidar lidar{{0.2, 0, 0}, {0.24, 0.03, 2 * kDegree}};
  const std::vector<StatedLidar> stated = {{lidar.stated, {.frame = "laser"}}};

  const Result straight = Calibrated(
      {lidar}, GetParam(), 15, [](sim::Robot& robot) { robot.Drive({.forward_m_s = 1}, kTickS); });
  ExpectMeasured(straight.lidars[0].yaw_rad, lidar.real.yaw_rad, 0.3 * kDegree);
  EXPECT_EQ(straight.lidars[0].mount().position(), lidar.stated.position());
  EXPECT_THAT(Advice(straight, stated),
              testing::ElementsAre(HasSubstr("x and y of \"laser\", turn on the spot"),
                                   HasSubstr("delay of \"laser\", start, stop"),
                                   HasSubstr("turn scale of the wheels")));

  const Result spinning = Calibrated(
      {lidar}, GetParam(), 15, [](sim::Robot& robot) { robot.Drive({.turn_rad_s = 1}, kTickS); });
  EXPECT_FALSE(spinning.lidars[0].yaw_rad.determined);
  EXPECT_FALSE(spinning.wheel_scale.determined);
  ExpectMeasured(spinning.turn_scale, sim::OdometryConfig().turn_scale, 0.01);

  const Result parked =
      Calibrated({lidar}, GetParam(), 5, [](sim::Robot& robot) { robot.Drive({}, kTickS); });
  EXPECT_EQ(parked.lidars[0].mount(), lidar.stated);
  EXPECT_THAT(AsText(parked, stated), testing::Not(HasSubstr("+/-")));
}

TEST(UrdfTest, GivesTheOriginInTheParentsFrameAndKeepsHeightAndTilt) {
  // The bracket is 1 m ahead, 0.2 m up and faces left. The lidar hangs upside down, 0.1 m along it.
  v1::Mount on_bracket;
  on_bracket.set_x_m(0.1);
  on_bracket.set_z_m(0.05);
  on_bracket.set_roll_rad(3.14);
  formats::Transform bracket = formats::ToTransform(Pose{1, 0, 90 * kDegree});
  bracket.translation_m[2] = 0.2;
  const StatedLidar lidar{
      {1, 0.1, 90 * kDegree},
      {"laser", "bracket", bracket, bracket * formats::ToTransform(on_bracket)}};
  // 3 cm further ahead on the robot is 3 cm to the bracket's right.
  EXPECT_EQ(UrdfOrigin(lidar, {1.03, 0.1, 90 * kDegree + 0.02}),
            R"(<origin xyz="0.1 -0.03 0.05" rpy="3.14 0 0.02"/>)");
}

}  // namespace
}  // namespace fleetloc::calibrate
