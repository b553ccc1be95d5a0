#include <numbers>

#include "fleetloc/v1/calibration.pb.h"
#include "tests/localizer/trial.h"

namespace fleetloc {
namespace {

constexpr double kOneDegree = std::numbers::pi / 180;

Mount MountAt(const Pose& pose) {
  return {.x_m = pose.x_m, .y_m = pose.y_m, .yaw_rad = pose.yaw_rad};
}

// The lidars are really at kFront and kRear, and the tests state other mounts.
class MountTest : public testing::TestWithParam<int> {
 protected:
  static constexpr Pose kFront{0.2, 0.1, 0.7};
  static constexpr Pose kRear{-0.2, -0.1, -2.4};

  Trial Start(std::vector<Pose> stated, bool in_turn = false) {
    stated_ = std::move(stated);
    Trial::Setup setup{.robot = {.lidars = {}}};
    for (const Pose& mount : std::span<const Pose>({kFront, kRear}).first(stated_.size())) {
      setup.robot.lidars.push_back({.field_of_view_rad = 4.7, .mount = MountAt(mount)});
    }
    setup.tamper = [this, in_turn, count = 0](Observation& observation) mutable {
      std::vector<Scan>& scans = observation.scans;
      for (size_t i = 0; i < scans.size(); ++i) scans[i].mount = MountAt(stated_[i]);
      if (in_turn) scans.erase(scans.begin() + count++ % 2);
    };
    return {world_, MapOf(world_), sim::PoseOnTour(world_, 17.0 * GetParam()),
            static_cast<uint64_t>(GetParam()), std::move(setup)};
  }

  sim::World world_ = sim::Office();
  std::vector<Pose> stated_;
};

INSTANTIATE_TEST_SUITE_P(Seeds, MountTest, testing::Range(0, 3));

TEST_P(MountTest, ALidarThatIsALittleOffIsReportedAndNotCorrected) {
  for (const Pose& error :
       {Pose{.yaw_rad = 1.5 * kOneDegree}, Pose{.x_m = 0.05}, Pose{.y_m = -0.05}}) {
    const Pose stated = Shifted(kFront, error);
    Trial trial = Start({stated});
    trial.Tour(80);
    ASSERT_EQ(trial.estimate().findings.size(), 1) << error.x_m << " " << error.y_m;
    const Finding& finding = trial.estimate().findings.front();
    EXPECT_EQ(finding.kind, Finding::Kind::kMountOffset);
    EXPECT_EQ(finding.lidar_mount, stated);
    EXPECT_TRUE(Within(finding.measured_mount.value(), kFront, 0.015, 0.5 * kOneDegree));
    // The pose still goes by the stated mount, as the rest of the robot does.
    EXPECT_TRUE(Within(trial.pose() * stated, trial.robot.pose() * kFront, 0.02, 0.3 * kOneDegree));
    EXPECT_EQ(trial.state(), State::kTracking);
    EXPECT_TRUE(trial.TruthInEllipse());
    EXPECT_LT(AngleBetween(trial.pose(), trial.robot.pose()),
              2 * std::sqrt(trial.estimate().covariance.yaw_yaw));
  }
}

TEST_P(MountTest, LidarsThatSitRightHaveNoFinding) {
  for (const bool in_turn : {false, true}) {
    Trial trial = Start({kFront, kRear}, in_turn);
    trial.Tour(60, [&] { ASSERT_THAT(trial.estimate().findings, testing::IsEmpty()); });
  }
}

TEST_P(MountTest, LidarsThatDisagreeWidenTheCovarianceAndDoNotFlipThePose) {
  for (const bool in_turn : {false, true}) {
    Trial trial = Start({kFront, Shifted(kRear, {0.04, -0.03, 3 * kOneDegree})}, in_turn);
    trial.Tour(3);
    EXPECT_TRUE(trial.Has(Finding::Kind::kLidarsDisagree));
    std::vector<double> flips_rad;
    double last_error_rad = WrapAngle(trial.pose().yaw_rad - trial.robot.pose().yaw_rad);
    trial.Tour(60, [&] {
      const double error_rad = WrapAngle(trial.pose().yaw_rad - trial.robot.pose().yaw_rad);
      flips_rad.push_back(std::abs(error_rad - std::exchange(last_error_rad, error_rad)));
      ASSERT_LT(std::abs(error_rad), 2 * std::sqrt(trial.estimate().covariance.yaw_yaw));
      ASSERT_EQ(trial.state(), State::kTracking);
    });
    EXPECT_LT(Quantile(flips_rad, 0.95), 0.3 * kOneDegree) << in_turn;

    // The wheels tell which one is at fault.
    using testing::Field;
    EXPECT_THAT(trial.estimate().findings,
                testing::ElementsAre(Field(&Finding::lidar_mount, stated_[1]),
                                     Field(&Finding::kind, Finding::Kind::kLidarsDisagree)));

    stated_[1] = kRear;
    trial.Tour(5);
    EXPECT_THAT(trial.estimate().findings, testing::IsEmpty());
    EXPECT_TRUE(Within(trial.pose(), trial.robot.pose(), 0.02, 0.3 * kOneDegree));
  }
}

TEST_P(MountTest, ASavedStateGoesOnExactly) {
  Trial trial = Start({kFront, Shifted(kRear, {0.04, -0.03, 3 * kOneDegree})}, true);
  trial.Tour(10);
  Localizer restored = Localizer::Create(MapOf(world_), {}, 0, trial.localizer.Save()).value();
  trial.tamper = [&, stated = trial.tamper](Observation& observation) {
    stated(observation);
    ASSERT_EQ(restored.Update(observation), absl::OkStatus());
  };
  trial.Tour(10);
  EXPECT_EQ(restored.estimate().map_from_base, trial.estimate().map_from_base);
  EXPECT_EQ(restored.estimate().findings, trial.estimate().findings);
}

}  // namespace
}  // namespace fleetloc
