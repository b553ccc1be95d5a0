// What real robots put in their bags, whatever the container.

#include <algorithm>
#include <numbers>

#include "proto/convert.h"
#include "tests/formats/circle_drive.h"
#include "tests/formats/reading.h"

namespace fleetloc::formats {
namespace {

using test::RosMessage;
using test::RosPose;
using test::RosScan;
constexpr double kHalfTurn = std::numbers::pi;

Reading ReadBag(test::RosMessages messages, const NameChoices& names = {}) {
  test::SortByArrival(messages);
  return ReadContent(test::McapFile(messages), names);
}

// Against the pose at the time when CircleDrive took each scan, whatever its stamp says.
void ExpectTrueOdometry(const Reading& log, size_t scans, double tolerance_m = 0.001) {
  ASSERT_EQ(log.updates.size(), scans) << log.error;
  for (size_t i = 0; i < scans; ++i) {
    const Pose truth = OnCircle(kDriveStartS + 0.07 + 0.2 * i);
    ASSERT_TRUE(log.updates[i].has_odometry()) << i;
    ASSERT_LT(Distance(FromProto(log.updates[i].odometry()), truth), tolerance_m) << i;
    ASSERT_LT(AngleBetween(FromProto(log.updates[i].odometry()), truth), tolerance_m) << i;
  }
}

// Adds a copy of each message on `from` under another topic.
test::RosMessages WithCopies(test::RosMessages messages, const std::string& from,
                             const std::string& to) {
  for (const RosMessage& message : test::RosMessages(messages)) {
    if (message.topic == from) messages.push_back({to, message.arrival_s, message.content});
  }
  return messages;
}

test::RosMessages Without(test::RosMessages messages, const std::string& topic) {
  std::erase_if(messages, [&](const RosMessage& message) { return message.topic == topic; });
  return messages;
}

TEST(BagRobotTest, InterpolatesOdometryFromTfOrATopic) {
  ExpectTrueOdometry(ReadBag(CircleDrive(15)), 75);
  const Reading from_topic = ReadBag(CircleDrive(15, "/wheel/odom"));
  ExpectTrueOdometry(from_topic, 75);
  EXPECT_THAT(from_topic.notes, HasSubstr("using \"/wheel/odom\""));
}

TEST(BagRobotTest, PrefersTfUnlessToldToUseATopic) {
  const auto messages = Edited<RosPose>(WithCopies(CircleDrive(2), "/tf", "/odom"), "/odom",
                                        [](double, RosPose& pose) { pose.position_m = {7, 7, 0}; });
  ExpectTrueOdometry(ReadBag(messages), 10);
  EXPECT_EQ(ReadBag(messages, {.required = {.odom_topic = "odom"}}).updates.at(3).odometry().x_m(),
            7);
}

TEST(BagRobotTest, WaitsForOdometryThatArrivesLate) {
  test::RosMessages messages = CircleDrive(5);
  for (RosMessage& message : messages) message.arrival_s += message.topic == "/tf" ? 1.5 : 0;
  ExpectTrueOdometry(ReadBag(messages), 25);
}

TEST(BagRobotTest, ComposesAMountOfAnyOrientationThroughTheTree) {
  // Beam directions at 0 and 90 degrees in the base frame, for a lidar on a mast that is turned
  // left.
  const std::vector<std::pair<std::array<double, 3>, std::array<double, 4>>> cases = {
      {{0, 0, 0}, {0, 1, -1, 0}},
      {{kHalfTurn, 0, 0}, {0, 1, 1, 0}},
      {{0, kHalfTurn, 0}, {0, -1, -1, 0}},
      {{0, 0, kHalfTurn}, {0, -1, 1, 0}}};
  for (const auto& [angles, beams] : cases) {
    test::RosMessages messages = Without(CircleDrive(15), "/tf_static");
    // Recorded long after the first scans, and with ROS 1's slashes.
    messages.push_back({"/tf_static", kDriveStartS + 14,
                        RosPose{0, "/base_link", "/mast", {1, 0, 0}, {0, 0, kHalfTurn / 2}}});
    messages.push_back(
        {"/tf_static", kDriveStartS + 14, RosPose{0, "mast", "laser", {0.5, 0, 0.3}, angles}});
    const v1::Mount mount = ReadBag(messages).updates.at(0).scans(0).mount();
    EXPECT_NEAR(mount.x_m(), 1, 1e-9);
    EXPECT_NEAR(mount.y_m(), 0.5, 1e-9);
    const double yaw = mount.yaw_rad();
    const double cos_pitch = std::cos(mount.pitch_rad());
    const double cos_roll = std::cos(mount.roll_rad());
    EXPECT_THAT((std::array{std::cos(yaw) * cos_pitch, std::sin(yaw) * cos_pitch,
                            -std::sin(yaw) * cos_roll, std::cos(yaw) * cos_roll}),
                testing::Pointwise(testing::DoubleNear(1e-9), beams));
  }
}

TEST(BagRobotTest, GivesEachLidarItsOwnMountAndFollowsOneThatMoves) {
  test::RosMessages messages =
      Edited<RosScan>(WithCopies(CircleDrive(4), "/scan", "/rear"), "/rear",
                      [](double, RosScan& scan) { scan.frame = "rear"; });
  messages.push_back({"/tf_static", kDriveStartS, RosPose{0, "base_link", "rear", {-0.4}}});
  messages.push_back({"/tf_static", kDriveStartS + 2, RosPose{0, "base_link", "rear", {-0.6}}});
  const Reading log = ReadBag(messages, {.required = {.scan_topics = {"/scan", "rear"}}});
  ASSERT_EQ(log.updates.size(), 40) << log.error;
  for (size_t i = 0; i < 40; ++i) {
    const double rear_m = i < 20 ? -0.4 : -0.6;
    EXPECT_DOUBLE_EQ(log.updates[i].scans(0).mount().x_m(), i % 2 == 0 ? 0.2 : rear_m) << i;
  }
  EXPECT_THAT(log.notes, HasSubstr("\"rear\" is published on /tf_static with conflicting values"));
}

TEST(BagRobotTest, PassesOddScansOnAsTheyAre) {
  const Reading log =
      ReadBag(Edited<RosScan>(CircleDrive(1), "/scan", [](double time_s, RosScan& scan) {
        scan = {scan.stamp_s, "laser", 3, -0.25, NAN, NAN, INFINITY, {0, NAN, -INFINITY, INFINITY}};
        if (time_s > 0.2) scan.ranges_m.push_back(2);
        if (time_s > 0.8) scan.angle_min_rad = NAN;
      }));
  ASSERT_EQ(log.updates.size(), 5) << log.error;
  const v1::Scan& scan = log.updates[0].scans(0);
  EXPECT_EQ(scan.angle_increment_rad(), -0.25);
  EXPECT_EQ(scan.time_increment_s() + scan.range_min_m() + scan.range_max_m(), 0);
  EXPECT_THAT(scan.ranges_m(), ElementsAre(0, testing::IsNan(), -INFINITY, INFINITY));
  EXPECT_EQ(log.updates[1].scans(0).ranges_m_size(), 5);
  EXPECT_TRUE(log.updates[4].scans().empty() && log.updates[4].has_odometry());
  EXPECT_THAT(log.notes, HasSubstr("absurd angles"));
}

TEST(BagRobotTest, PassesOnOnlyIntensitiesThatSaySomething) {
  const auto passed = [](const std::vector<float>& intensities) {
    const auto edit = [&](double, RosScan& scan) { scan.intensities = intensities; };
    return ReadBag(Edited<RosScan>(CircleDrive(1), "/scan", edit))
        .updates.at(0)
        .scans(0)
        .intensities();
  };
  EXPECT_THAT(passed({7, 7, 900, NAN, 7}), ElementsAre(7, 7, 900, 0, 7));
  EXPECT_THAT(passed({47, 47, 47, 47, 47}), IsEmpty());
  EXPECT_THAT(passed({1, 2, 3}), IsEmpty());
}

TEST(BagRobotTest, TellsWhereTheLidarHangs) {
  test::RosMessages messages = Without(CircleDrive(1), "/tf_static");
  messages.push_back({"/tf_static", kDriveStartS,
                      RosPose{0, "base_link", "mast", {1, 0, 0}, {0, 0, kHalfTurn / 2}}});
  messages.push_back({"/tf_static", kDriveStartS, RosPose{0, "mast", "laser", {0.5, 0, 0.3}}});
  const TempFolder folder;
  const auto log = Must(OpenLog(folder.Write("log", test::McapFile(messages))));
  v1::RecordedRequest request;
  ASSERT_TRUE(Must(log->Next(request)));
  const Joint joint = log->joint().value_or(Joint());
  EXPECT_EQ(joint.frame, "laser");
  EXPECT_EQ(joint.parent, "mast");
  EXPECT_THAT(joint.base_from_parent.translation_m, ElementsAre(1, 0, 0));
  EXPECT_THAT(joint.base_from_lidar.translation_m,
              testing::Pointwise(testing::DoubleNear(1e-9), {1.0, 0.5, 0.3}));
}

TEST(BagRobotTest, GivesTheVelocityDuringASweep) {
  const Reading log = ReadBag(Edited<RosScan>(
      CircleDrive(2), "/scan", [](double, RosScan& scan) { scan.time_increment_s = 0.024F; }));
  ExpectTrueOdometry(log, 10);
  EXPECT_NEAR(log.updates[4].velocity().forward_m_s(), 1, 0.005);
  EXPECT_NEAR(log.updates[4].velocity().left_m_s(), 0, 0.005);
  EXPECT_NEAR(log.updates[4].velocity().turn_rad_s(), 0.5, 0.005);
}

TEST(BagRobotTest, BridgesGarbageOdometry) {
  for (const char* topic : {"/tf", "/odom"}) {
    for (const double garbage : {1e256, std::nan(""), -HUGE_VAL}) {
      const Reading log =
          ReadBag(Edited<RosPose>(CircleDrive(3, topic), topic, [&](double time_s, RosPose& pose) {
            if (time_s > 1.04 && time_s < 1.06) pose.position_m[0] = garbage;
            if (time_s > 2.04 && time_s < 2.06) pose.roll_pitch_yaw_rad[2] = garbage * 1e99;
          }));
      ExpectTrueOdometry(log, 15);
      EXPECT_THAT(log.notes, HasSubstr("not finite or is absurd (2 times"));
    }
  }
}

TEST(BagRobotTest, DoesNotInterpolateAcrossARestartOfTheOdometry) {
  const Reading log =
      ReadBag(Edited<RosPose>(CircleDrive(2), "/tf", [](double time_s, RosPose& pose) {
        if (time_s < 1.07) pose.position_m[0] += 50;
      }));
  for (const v1::UpdateRequest& update : log.updates) {
    EXPECT_NEAR(std::remainder(update.odometry().x_m() - OnCircle(update.stamp_s()).x_m, 50), 0,
                0.03);
  }
  EXPECT_EQ(log.updates.size(), 10);
}

TEST(BagRobotTest, FollowsAClockThatSteps) {
  for (const double step_s : {-0.3, -1.32, -3600.0, 3600.0}) {
    // Just before or after a scan, which then has to make do with the nearest sample, and between
    // scans.
    for (const auto& [when_s, tolerance_m] :
         {std::pair(4.06, 0.031), std::pair(4.08, 0.031), std::pair(4.13, 0.001)}) {
      SCOPED_TRACE(testing::Message() << step_s << " s at " << when_s);
      const auto step = [&, at_s = when_s](double time_s, auto& content) {
        content.stamp_s += time_s > at_s ? step_s : 0;
      };
      test::RosMessages messages =
          Edited<RosScan>(Edited<RosPose>(CircleDrive(12), "/tf", step), "/scan", step);
      ExpectTrueOdometry(ReadContent(test::McapFile(messages)), 60, tolerance_m);
    }
  }
}

TEST(BagRobotTest, FollowsAStepOfTheRecordersOwnClock) {
  for (const double step_s : {-3600.0, 3600.0}) {
    test::RosMessages messages = CircleDrive(12);
    for (RosMessage& message : messages)
      message.arrival_s += message.arrival_s > kDriveStartS + 4.13 ? step_s : 0;
    ExpectTrueOdometry(ReadContent(test::McapFile(messages)), 60);
  }
}

TEST(BagRobotTest, PairsByArrivalWhenTheLidarHasAnotherClock) {
  for (const double offset_s : {-280 * 86400.0, -37.0, 37.0, 3600.0}) {
    const Reading log = ReadBag(Edited<RosScan>(
        CircleDrive(60), "/scan", [&](double, RosScan& scan) { scan.stamp_s += offset_s; }));
    ExpectTrueOdometry(log, 300);
    EXPECT_THAT(log.notes, HasSubstr("paired by arrival (300 times"));
  }
}

TEST(BagRobotTest, KeepsTheScansDuringAGapInTheOdometry) {
  test::RosMessages messages = CircleDrive(12);
  std::erase_if(messages, [](const RosMessage& message) {
    return message.topic == "/tf" && std::abs(message.arrival_s - kDriveStartS - 6) < 3;
  });
  const Reading log = ReadBag(messages);
  ASSERT_EQ(log.updates.size(), 60);
  EXPECT_FALSE(log.updates[30].has_odometry());
  EXPECT_EQ(log.updates[30].scans_size(), 1);
  EXPECT_TRUE(log.updates[50].has_odometry());
  EXPECT_THAT(log.notes, HasSubstr("no odometry from \"odom\" to \"base_link\""));
}

TEST(BagRobotTest, IgnoresTheRecordedLocalizerAndTakesTheBaseThatIsAskedFor) {
  test::RosMessages messages = CircleDrive(2);
  messages.push_back({"/tf", kDriveStartS, RosPose{kDriveStartS, "map", "odom", {5, 5}}});
  messages.push_back({"/tf_static", kDriveStartS, RosPose{0, "base_link", "axle", {-1}}});
  const Reading lacking = ReadBag(messages, {.preferred = {.base_frame = "base_footprint"}});
  ExpectTrueOdometry(lacking, 10);
  EXPECT_THAT(lacking.notes, HasSubstr("\"base_footprint\"; using \"base_link\""));

  const v1::UpdateRequest axle =
      ReadBag(messages, {.preferred = {.base_frame = "axle"}}).updates.at(5);
  EXPECT_NEAR(axle.scans(0).mount().x_m(), 1.2, 1e-9);
  EXPECT_LT(Distance(FromProto(axle.odometry()), OnCircle(axle.stamp_s()) * Pose{-1}), 0.001);
}

TEST(BagRobotTest, KeepsRobotsWithTheSameFrameNamesApart) {
  test::RosMessages messages;
  for (RosMessage message : CircleDrive(2)) {
    messages.push_back({"/a" + message.topic, message.arrival_s, message.content});
    if (auto* pose = std::get_if<RosPose>(&message.content)) pose->position_m[0] += 3;
    messages.push_back({"/b" + message.topic, message.arrival_s, message.content});
  }
  EXPECT_THAT(ReadBag(messages).error,
              AllOf(HasSubstr("\"/a/scan\", \"/b/scan\""), HasSubstr("--scan-topic")));
  const Reading log = ReadBag(messages, {.required = {.scan_topics = {"/a/scan"}}});
  ExpectTrueOdometry(log, 10);
  EXPECT_EQ(log.notes, "");
}

TEST(BagRobotTest, TellsOfScansThatItDoesNotUse) {
  test::RosMessages messages = WithCopies(CircleDrive(20), "/scan", "/scan_filtered");
  messages.push_back({"/late", kDriveStartS + 18, RosScan{}});
  const Reading log = ReadBag(messages);
  EXPECT_EQ(log.updates.size(), 100);
  EXPECT_THAT(log.notes, AllOf(HasSubstr("not those on \"/scan_filtered\""),
                               HasSubstr("not those on \"/late\"")));
  EXPECT_THAT(ReadBag(messages, {.preferred = {.scan_topics = {"scan_filtered"}}}).notes,
              HasSubstr("not those on \"/scan\""));
}

TEST(BagRobotTest, SaysWhatIsMissingAndWhichFlagHelps) {
  const test::RosMessages drive = CircleDrive(2);
  EXPECT_THAT(ReadBag(Without(drive, "/scan")).error,
              AllOf(HasSubstr("no sensor_msgs/LaserScan"), HasSubstr("\"/tf\"")));
  EXPECT_THAT(ReadBag(drive, {.required = {.scan_topics = {"/lidar"}}}).error,
              HasSubstr("the choices are \"/scan\""));
  EXPECT_THAT(ReadBag(drive, {.required = {.base_frame = "body"}}).error, HasSubstr("\"body\""));
  EXPECT_THAT(ReadBag(Without(drive, "/tf")).error, HasSubstr("has no odometry"));
  EXPECT_THAT(ReadBag(Without(drive, "/tf_static")).error,
              AllOf(HasSubstr("\"laser\""), HasSubstr("mount")));

  const auto renamed =
      Edited<RosPose>(drive, "/tf", [](double, RosPose& pose) { pose.parent = "wheels"; });
  EXPECT_THAT(ReadBag(renamed).error, AllOf(HasSubstr("\"wheels\""), HasSubstr("--odom-frame")));
  ExpectTrueOdometry(ReadBag(renamed, {.required = {.odom_frame = "wheels"}}), 10);

  const auto no_tf = Without(CircleDrive(2, "/odom"), "/tf_static");
  EXPECT_THAT(ReadBag(no_tf).error, HasSubstr("--base-frame"));
  ExpectTrueOdometry(ReadBag(no_tf, {.required = {.base_frame = "laser"}}), 10);

  EXPECT_THAT(ReadBag(WithCopies(CircleDrive(2, "/odom_raw"), "/odom_raw", "/odom_fused")).error,
              AllOf(HasSubstr("\"/odom_fused\", \"/odom_raw\""), HasSubstr("--odom-topic")));
}

TEST(BagRobotTest, ReadsRealNeatoBagsWithTheLaserFacingBackwards) {
  const auto bags = test::RealData("bags");
  if (!bags) GTEST_SKIP() << "needs FLEETLOC_DATA";
  for (const auto& [name, scans] :
       {std::pair("ros1/neato_drive_square.bag", 404), std::pair("ros1/neato_test_drive.bag", 60),
        std::pair("ros2/neato_gazebo_sim_time", 163)}) {
    const Reading log = ReadAll(*bags / name);
    ASSERT_EQ(log.updates.size(), scans) << log.error;
    for (const v1::UpdateRequest& update : log.updates) {
      ASSERT_TRUE(update.has_odometry());
      ASSERT_NEAR(std::abs(update.scans(0).mount().yaw_rad()), kHalfTurn, 1e-3);
      ASSERT_NEAR(update.scans(0).mount().x_m(), -0.1, 0.02);
    }
    const bool conflicts = absl::StartsWith(name, "ros1");
    EXPECT_EQ(
        absl::StrContains(log.notes, "\"base_laser_link\" is published on both /tf and /tf_static"),
        conflicts);
    EXPECT_EQ(absl::StrContains(log.notes, "\"base_link\" has two parents"), conflicts);
  }
}

}  // namespace
}  // namespace fleetloc::formats
