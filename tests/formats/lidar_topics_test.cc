// Which of a bag's topics give the scans, in which encodings, and with which mounts.

#include <map>
#include <set>

#include "client/formats/ros/messages.h"
#include "tests/bag_writer/clouds.h"
#include "tests/formats/circle_drive.h"
#include "tests/formats/reading.h"

namespace fleetloc::formats {
namespace {

// A topic whose every reading is `range_m`, by which the updates show where they came from.
struct Feed {
  std::string topic;
  std::string frame;
  int range_m = 0;
  // Absent for scans.
  std::optional<test::CloudFormat> cloud;
  double from_s = 0;
};

test::RosMessages DriveWith(const std::vector<Feed>& feeds, int seconds = 2) {
  test::RosMessages messages = CircleDrive(seconds);
  std::erase_if(messages, [](const auto& message) { return message.topic != "/tf"; });
  const std::map<std::string, test::Xyz> places = {
      {"front", {0.5, 0, 0.2}},     {"rear", {-0.5, 0, 0.2}}, {"top", {0, 0, 1}},
      {"top_lidar", {0, 0, 1.036}}, {"middle", {0, 0, 0.2}},  {"camera_link", {0.4, 0, 0.6}}};
  for (const auto& [frame, position_m] : places) {
    messages.push_back(
        {"/tf_static", kDriveStartS, test::RosPose{0, "base_link", frame, position_m}});
  }
  messages.push_back({"/tf_static", kDriveStartS, test::RosPose{0, "odom", "slam_origin"}});
  for (const Feed& feed : feeds) {
    for (int tick = 0; feed.from_s + tick * 0.5 < seconds - 0.2; ++tick) {
      const double time_s = kDriveStartS + feed.from_s + tick * 0.5 + 0.01;
      test::RosMessage& message = messages.emplace_back(feed.topic, time_s);
      message.content = test::RosScan{
          .stamp_s = time_s, .frame = feed.frame, .ranges_m = std::vector<float>(40, feed.range_m)};
      if (!feed.cloud) continue;
      test::RosCloud cloud = PackCloud(time_s, {40, {{-1.0 * feed.range_m, 0, 0}}}, *feed.cloud);
      cloud.frame = feed.frame;
      message.content = cloud;
    }
  }
  test::SortByArrival(messages);
  return messages;
}

std::set<int> RangesUsed(const std::vector<Feed>& feeds, const NameChoices& names = {},
                         int seconds = 2) {
  const Reading log = ReadContent(test::McapFile(DriveWith(feeds, seconds)), names);
  EXPECT_EQ(log.error, "");
  std::set<int> ranges_m;
  for (const v1::UpdateRequest& update : log.updates) {
    for (const v1::Scan& scan : update.scans()) {
      for (const float range_m : scan.ranges_m()) {
        if (range_m > 0) ranges_m.insert(static_cast<int>(std::lround(range_m)));
      }
    }
  }
  return ranges_m;
}

Feed Front() { return {"/scan_front", "front", 1}; }
Feed Rear() { return {"/scan_rear", "rear", 2}; }
Feed Top() { return {"/points", "top", 3, test::CloudFormat::Ouster()}; }
Feed Camera() { return {"/camera/points", "camera_link", 4, test::CloudFormat::PositionsOnly()}; }

TEST(LidarTopicsTest, UsesEveryDistinctLidarAndSaysSo) {
  EXPECT_THAT(RangesUsed({Front(), Rear(), Top()}), ElementsAre(1, 2, 3));
  EXPECT_THAT(ReadContent(test::McapFile(DriveWith({Front(), Rear()}))).notes,
              HasSubstr("using the scans on \"/scan_front\", \"/scan_rear\"; choose with"));
}

TEST(LidarTopicsTest, UsesOneTopicOfEachLidar) {
  EXPECT_THAT(RangesUsed({Front(), Rear(), {"/scan_front_filtered", "front", 5}}),
              ElementsAre(2, 5));
  EXPECT_THAT(RangesUsed({Front(), Rear(), Top(), {"/scan_top", "top_lidar", 5}}),
              ElementsAre(1, 2, 5));
  EXPECT_THAT(RangesUsed({{"/cropped", "top", 5, test::CloudFormat::PositionsOnly()}, Top()}),
              ElementsAre(3));
}

TEST(LidarTopicsTest, PrefersLidarsToMergedScansAndThoseToCameras) {
  const Feed merged = {"/scan_merged", "middle", 5};
  EXPECT_THAT(RangesUsed({Front(), Rear(), merged, Camera()}), ElementsAre(1, 2));
  EXPECT_THAT(RangesUsed({Front(), Rear(), {"/both", "base_link", 5}}), ElementsAre(1, 2));
  EXPECT_THAT(RangesUsed({Top(), Camera()}), ElementsAre(3));
  EXPECT_THAT(RangesUsed({merged, {"/depth_scan", "camera_link", 6}}), ElementsAre(5));
  EXPECT_THAT(RangesUsed({Camera()}), ElementsAre(4));
}

TEST(LidarTopicsTest, LeavesOutCloudsThatAreNotOfASensor) {
  const test::CloudFormat plain = test::CloudFormat::PositionsOnly();
  const std::vector<Feed> feeds = {Top(),
                                   {"/a_map", "map", 5, plain},
                                   {"/marked", "odom", 6, plain},
                                   {"/registered", "slam_origin", 7, plain},
                                   {"/costmap/cloud", "front", 8, plain},
                                   {"/once", "rear", 9, plain, 1.5}};
  EXPECT_THAT(RangesUsed(feeds), ElementsAre(3));
  EXPECT_THAT(
      ReadContent(test::McapFile(DriveWith(feeds))).notes,
      HasSubstr("cannot use \"/registered\" (sensor_msgs/PointCloud2): nothing on /tf moves"));
}

TEST(LidarTopicsTest, TheOnlyPlainScanOrTheUsualNameComesFirst) {
  EXPECT_THAT(RangesUsed({Front(), Top()}), ElementsAre(1));
  EXPECT_THAT(RangesUsed({Top(), {"/late", "front", 5, {}, 20}}, {}, 40), ElementsAre(5));
  EXPECT_THAT(RangesUsed({Front(), Rear(), {"/scan", "base_link", 5}}), ElementsAre(5));
  EXPECT_THAT(RangesUsed({Front(), Rear(), Top()}, {.preferred = {{"scan_rear"}}}), ElementsAre(2));
  EXPECT_THAT(RangesUsed({Front(), Top()}, {.required = {{"points"}}}), ElementsAre(3));
}

TEST(LidarTopicsTest, DoesNotMixRobotsThatShareTf) {
  const auto error = [](const test::RosMessages& messages) {
    return ReadContent(test::McapFile(messages)).error;
  };
  EXPECT_THAT(error(DriveWith({{"/a/scan", "front"}, {"/b/scan", "front"}})),
              HasSubstr("of one robot"));
  test::RosMessages messages = DriveWith({Front(), {"/b_scan", "b/laser", 2}});
  messages.push_back({"/tf", kDriveStartS + 2, test::RosPose{kDriveStartS, "b/odom", "b/base"}});
  messages.push_back({"/tf_static", kDriveStartS + 2, test::RosPose{0, "b/base", "b/laser"}});
  EXPECT_THAT(error(messages), HasSubstr("of one robot"));
}

TEST(LidarTopicsTest, AFlagGivesAMountThatTheBagLacksOrReplacesOne) {
  const test::RosMessages messages = DriveWith({{"/side", "loose", 5}});
  const TempFolder folder;
  const std::string bag = folder.Write("bag", test::McapFile(messages));
  EXPECT_THAT(ReadAll(bag).error, HasSubstr("--mount \"loose\"=X,Y,Z,ROLL,PITCH,YAW"));
  const Transform mount = ToTransform(Pose{0.1, -0.3, 2});
  const auto log = Must(OpenLog(bag, {{.mounts = {{"loose", mount}}}}));
  v1::RecordedRequest request;
  ASSERT_TRUE(Must(log->Next(request)));
  EXPECT_DOUBLE_EQ(request.update().scans(0).mount().y_m(), -0.3);
  EXPECT_NEAR(request.update().odometry().x_m(), 0.01, 1e-4);
  EXPECT_EQ(log->joint().value_or(Joint()).parent, "base_link");

  const std::string two = test::McapFile(DriveWith({Front(), {"/side", "loose", 5}}));
  EXPECT_THAT(ReadContent(two).notes, HasSubstr("cannot use \"/side\" (sensor_msgs/LaserScan)"));
  EXPECT_THAT(RangesUsed({Front(), {"/side", "loose", 5}}, {{.mounts = {{"loose", mount}}}}),
              ElementsAre(1, 5));
  EXPECT_NEAR(
      ReadContent(two, {{.mounts = {{"front", mount}}}}).updates.at(0).scans(0).mount().yaw_rad(),
      2, 1e-9);
  EXPECT_THAT(ReadContent(two, {{.mounts = {{"typo", mount}}}}).error,
              HasSubstr("--mount names the frame \"typo\""));
}

TEST(LidarTopicsTest, NamesATopicThatCannotBeUsedWithItsType) {
  test::RosMessages messages = DriveWith({});
  messages.push_back(
      {"/livox", kDriveStartS + 2, test::RosOther{"livox_ros_driver2/msg/CustomMsg", "?"}});
  messages.push_back(
      {"/scan", kDriveStartS + 2, test::RosOther{"sensor_msgs/msg/LaserScan", {0, 9, 0, 0}}});
  const std::string bag = test::McapFile(messages);
  EXPECT_THAT(ReadContent(bag).error,
              AllOf(HasSubstr("\"/livox\" (livox_ros_driver2/CustomMsg)"),
                    HasSubstr("cannot use \"/scan\" (sensor_msgs/LaserScan): its messages")));
  EXPECT_THAT(ReadContent(bag, {{{"livox"}}}).error,
              HasSubstr("--scan-topic cannot use \"/livox\" (livox_ros_driver2/CustomMsg)"));
}

TEST(LidarTopicsTest, ReadsTheFarthestEchoInEveryEncoding) {
  const auto messages =
      Edited<test::RosScan>(CircleDrive(1), "/scan", [](double, test::RosScan& scan) {
        scan.echoes_m = {{1}, {0.5, 4, 2}, {}, {3, INFINITY}, {NAN, 5}, {INFINITY}};
        scan.echo_intensities = {{10}, {20, 21, 22}, {}, {40, 41}, {50, 51}, {}};
      });
  for (const test::Wire wire : {test::Wire::kRos1, test::Wire::kBigEndianCdr, test::Wire::kXcdr2}) {
    const Reading log = ReadContent(test::McapFile(messages, "", wire));
    ASSERT_EQ(log.updates.size(), 5) << log.error;
    EXPECT_THAT(log.updates[0].scans(0).ranges_m(),
                ElementsAre(1, 4, testing::IsNan(), 3, 5, INFINITY));
    EXPECT_THAT(log.updates[0].scans(0).intensities(), ElementsAre(10, 21, 0, 40, 51, 0));
  }
}

TEST(LidarTopicsTest, Xcdr2GivesTheSameUpdatesAsCdr) {
  for (const char* odometry : {"/tf", "/odom"}) {
    const test::RosMessages drive = CircleDrive(2, odometry);
    const Reading log = ReadContent(test::McapFile(drive, "", test::Wire::kXcdr2));
    ASSERT_EQ(log.updates.size(), 10) << log.error;
    EXPECT_EQ(log.requests, ReadContent(test::McapFile(drive)).requests);
  }
}

}  // namespace
}  // namespace fleetloc::formats
