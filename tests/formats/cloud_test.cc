// Point clouds from a bag, against the geometry of the room that they were taken in.

#include <algorithm>
#include <numbers>

#include "client/formats/ros/point_cloud.h"
#include "client/formats/ros/scan_assembler.h"
#include "tests/bag_writer/clouds.h"
#include "tests/formats/circle_drive.h"
#include "tests/formats/reading.h"

namespace fleetloc::formats {
namespace {

using test::Box;
using test::CloudFormat;
using test::RosCloud;
using test::RosField;
constexpr double kDegree = std::numbers::pi / 180;

// One cloud of a robot that is at the origin, facing along x, at the stamp.
struct Shot {
  static constexpr double kStampS = kDriveStartS + 0.5;

  Pose BaseAt(double after_s) const { return Integrate(velocity, after_s); }

  RosCloud Cloud() const {
    const auto sensor_at = [&](double after_s) {
      const Pose base = BaseAt(after_s);
      const Point place = base * Point{mount.position_m[0], mount.position_m[1]};
      test::RosPose sensor = mount;
      sensor.position_m = {place.x_m, place.y_m, mount.position_m[2] + base_height_m};
      sensor.roll_pitch_yaw_rad[1] += unknown_pitch_rad;
      sensor.roll_pitch_yaw_rad[2] += base.yaw_rad;
      return sensor;
    };
    std::vector<Box> world = things;
    world.push_back(room);
    return PackCloud(kStampS, Look(world, rays, sensor_at, noise_m), format, rows);
  }

  test::RosMessages Messages(const RosCloud& cloud) const {
    test::RosMessages messages = {{"/tf_static", kDriveStartS, mount},
                                  {"/points", kStampS + 0.1, cloud}};
    for (int tick = -25; tick < 25; ++tick) {
      const Pose pose = Pose{3, 4, 1} * BaseAt(tick * 0.02);
      const double time_s = kStampS + tick * 0.02;
      messages.push_back(
          {"/tf", time_s + 0.03,
           test::RosPose{time_s, "odom", "base_link", {pose.x_m, pose.y_m}, {0, 0, pose.yaw_rad}}});
    }
    test::SortByArrival(messages);
    return messages;
  }

  v1::Scan Reduce(const RosCloud& cloud, const RosNames& flags = {}) const {
    const Reading log = ReadContent(test::McapFile(Messages(cloud)), {flags});
    if (log.updates.size() == 1 && log.updates[0].scans_size() == 1) return log.updates[0].scans(0);
    throw std::runtime_error(log.error + log.notes);
  }
  v1::Scan Reduce() const { return Reduce(Cloud()); }

  Box room = {{-5, -4, 0}, {8, 6, 3}};
  std::vector<Box> things;
  test::RosPose mount = {0, "base_link", "laser", {0.3, 0.1, 0.7}};
  double base_height_m = 0;
  double unknown_pitch_rad = 0;
  Twist velocity;
  std::vector<test::Ray> rays = test::SpinningRays(16, 1800, -15, 15);
  double noise_m = 0;
  CloudFormat format = CloudFormat::Velodyne();
  uint32_t rows = 1;
};

Point EndOf(const v1::Scan& scan, int beam) {
  const v1::Mount& mount = scan.mount();
  const double bearing_rad = scan.angle_min_rad() + beam * scan.angle_increment_rad();
  return Pose{mount.x_m(), mount.y_m(), mount.yaw_rad() + bearing_rad} *
         Point{scan.ranges_m(beam), 0};
}

std::vector<Point> EndsOf(const v1::Scan& scan) {
  std::vector<Point> ends;
  for (int beam = 0; beam < scan.ranges_m_size(); ++beam) {
    if (!std::isnan(scan.ranges_m(beam))) ends.push_back(EndOf(scan, beam));
  }
  return ends;
}

// Positive inside the room.
double FromWall(const Box& room, const Point& end) {
  return std::min({end.x_m - room.min_m[0], room.max_m[0] - end.x_m, end.y_m - room.min_m[1],
                   room.max_m[1] - end.y_m});
}

double WorstFromWall(const Box& room, const v1::Scan& scan) {
  double worst_m = 0;
  for (const Point& end : EndsOf(scan)) worst_m = std::max(worst_m, std::abs(FromWall(room, end)));
  return worst_m;
}

void ExpectOnlyWalls(const Shot& shot, size_t least_returns, double tolerance_m = 0.02) {
  const v1::Scan scan = shot.Reduce();
  EXPECT_GE(EndsOf(scan).size(), least_returns);
  EXPECT_LT(WorstFromWall(shot.room, scan), tolerance_m);
}

TEST(CloudTest, MovesEachDriversPointsToTheStamp) {
  for (const CloudFormat& format : {CloudFormat::Velodyne(), CloudFormat::Ouster(),
                                    CloudFormat::Hesai(), CloudFormat::Livox()}) {
    SCOPED_TRACE(format.point_step + format.fields.size());
    const Shot shot = {.velocity = {1.5, 0, 1}, .format = format, .rows = 16};
    ExpectOnlyWalls(shot, 1400);
    const v1::Scan scan = shot.Reduce();
    EXPECT_TRUE(scan.deskewed());
    EXPECT_EQ(scan.time_increment_s(), 0);
    EXPECT_LT(scan.ByteSizeLong(), 6000);
  }
  const Shot untimed = {.velocity = {1.5, 0, 1}, .format = CloudFormat::PositionsOnly()};
  EXPECT_FALSE(untimed.Reduce().deskewed());
  EXPECT_GT(WorstFromWall(untimed.room, untimed.Reduce()), 0.3);
}

TEST(CloudTest, TakesAStampAtTheSweepsEndAndTimesOfAnotherClock) {
  for (const CloudFormat& format : {CloudFormat::Velodyne(), CloudFormat::Hesai()}) {
    Shot shot = {.velocity = {1.5, 0, -1}, .format = format};
    for (test::Ray& ray : shot.rays) ray.after_s -= 0.1;
    ExpectOnlyWalls(shot, 1400);
  }
  const Shot shot = {.velocity = {1.5, 0, 1}, .format = CloudFormat::Livox()};
  RosCloud cloud = shot.Cloud();
  cloud.stamp_s += 1000;
  test::RosMessages messages = Edited<test::RosPose>(
      shot.Messages(cloud), "/tf", [](double, auto& pose) { pose.stamp_s += 1000; });
  EXPECT_LT(WorstFromWall(shot.room, ReadContent(test::McapFile(messages)).updates.at(0).scans(0)),
            0.02);
}

TEST(CloudTest, GivesOneScanWhateverTheLayoutAndContainer) {
  Shot shot = {.velocity = {1, 0, 0.5}};
  const std::string expected = shot.Reduce().SerializeAsString();
  const test::RosMessages messages = shot.Messages(shot.Cloud());
  const TempFolder folder;
  test::WriteSqliteBag(folder / "bag.db3", messages);
  for (const Reading& log :
       {ReadAll(folder / "bag.db3"), ReadContent(test::Ros1Bag(messages, "lz4")),
        ReadContent(test::McapFile(messages, "", test::Wire::kBigEndianCdr)),
        ReadContent(test::McapFile(messages, "", test::Wire::kXcdr2))}) {
    ASSERT_EQ(log.updates.size(), 1) << log.error;
    EXPECT_TRUE(log.updates[0].scans(0).SerializeAsString() == expected);
  }
  shot.format = {.fields = {{"time_stamp", 1, RosField::kUint64},
                            {"z", 9, RosField::kFloat64},
                            {"intensity", 17, RosField::kInt8},
                            {"y", 18, RosField::kFloat32},
                            {"x", 22, RosField::kFloat64}},
                 .point_step = 31,
                 .time_unit_s = 1e-6,
                 .absolute_times = true,
                 .big_endian = true,
                 .row_padding = 5};
  shot.rows = 16;
  ExpectOnlyWalls(shot, 1400);
}

TEST(CloudTest, ReadsEveryTypeOfNumber) {
  for (uint8_t type = RosField::kInt8; type <= RosField::kUint64; ++type) {
    const bool is_signed = type % 2 == 1 || type == RosField::kFloat64;
    const test::Xyz position_m = {is_signed ? -3.0 : 3.0, 100, 7};
    const CloudFormat format = {{{"x", 0, type}, {"y", 8, type}, {"z", 16, type}}, 24};
    const std::string bytes =
        Serialize({"", 0, PackCloud(1, {{position_m}}, format)}, test::Wire::kRos1);
    WireReader reader(bytes);
    ReadHeader(reader);
    const PointCloud cloud = DecodePoints(Must(ReadCloudLayout(reader)), 1);
    EXPECT_THAT((test::Xyz{cloud.x_m.at(0), cloud.y_m.at(0), cloud.z_m.at(0)}), position_m)
        << int{type};
  }
}

TEST(CloudTest, NoiseDoesNotShortenTheRanges) {
  const Shot shot = {.rays = test::SpinningRays(64, 1024, -20, 20), .noise_m = 0.02};
  const std::vector<Point> ends = EndsOf(shot.Reduce());
  double sum_m = 0;
  for (const Point& end : ends) sum_m += FromWall(shot.room, end);
  EXPECT_NEAR(sum_m / ends.size(), 0, 0.001);
}

TEST(CloudTest, BeamsDoNotShiftAWallThatIsSeenAtASlant) {
  const Shot shot = {.room = {{-30, -4, 0}, {30, 4, 3}},
                     .rays = test::SpinningRays(16, 720, -15, 15)};
  int checked = 0;
  for (const Point& end : EndsOf(shot.Reduce())) {
    if (std::abs(end.x_m) < 10 || std::abs(end.x_m) > 25) continue;
    ASSERT_NEAR(FromWall(shot.room, end), 0, 0.003) << end.x_m;
    ++checked;
  }
  EXPECT_GT(checked, 80);
}

TEST(CloudTest, ACoarseLidarLeavesNoLoneReturns) {
  for (const int columns : {180, 360, 512, 900}) {
    const Shot shot = {.rays = test::SpinningRays(16, columns, -15, 15)};
    ExpectOnlyWalls(shot, std::min(columns, 720), 0.05);
    const v1::Scan scan = shot.Reduce();
    for (int beam = 1; beam + 1 < scan.ranges_m_size(); ++beam) {
      ASSERT_TRUE(scan.ranges_m(beam - 1) > 0 || scan.ranges_m(beam + 1) > 0 ||
                  std::isnan(scan.ranges_m(beam)))
          << columns << " " << beam;
    }
  }
}

TEST(CloudTest, GivesATiltedOrUpturnedSensorALevelMount) {
  for (const test::Xyz& angles : {test::Xyz{0.1, 0.3, 2}, test::Xyz{std::numbers::pi, 0, -1}}) {
    Shot shot;
    shot.mount.roll_pitch_yaw_rad = angles;
    ExpectOnlyWalls(shot, 500);
    const v1::Mount mount = shot.Reduce().mount();
    EXPECT_THAT((std::array{mount.x_m(), mount.y_m(), mount.roll_rad(), mount.pitch_rad(),
                            mount.yaw_rad()}),
                testing::Pointwise(testing::DoubleNear(1e-9), {0.3, 0.1, 0.0, 0.0, angles[2]}));
  }
}

TEST(CloudTest, FindsTheFloorUnderABaseThatIsAboveIt) {
  for (const double base_height_m : {0.15, 0.7}) {
    Shot shot = {.things = {{{2.5, -1, 0}, {2.51, 1, 0.3}}}, .base_height_m = base_height_m};
    shot.mount.position_m[2] = 0.7 - base_height_m;
    const std::vector<Point> ends = EndsOf(shot.Reduce());
    const auto on_box = [](const Point& end) {
      return std::abs(end.x_m - 2.5) < 0.02 && std::abs(end.y_m) < 1.02;
    };
    const auto on_wall = [&](const Point& end) {
      return std::abs(FromWall(shot.room, end)) < 0.02;
    };
    EXPECT_GT(std::ranges::count_if(ends, on_box), 110);
    EXPECT_EQ(std::ranges::count_if(ends, on_box) + std::ranges::count_if(ends, on_wall),
              ends.size());
  }
}

TEST(CloudTest, DropsFloorAndCeilingOfAHallWhenTheRobotPitches) {
  for (const double pitch_deg : {-2.0, 0.0, 2.0}) {
    for (const auto& [lowest_deg, highest_deg] : {std::pair(-22, 22), std::pair(-7, 52)}) {
      SCOPED_TRACE(testing::Message() << pitch_deg << " " << lowest_deg);
      ExpectOnlyWalls({.room = {{-40, -25, 0}, {40, 25, 2.3}},
                       .unknown_pitch_rad = pitch_deg * kDegree,
                       .rays = test::SpinningRays(64, 512, lowest_deg, highest_deg),
                       .noise_m = 0.01},
                      450, 0.12);
    }
  }
}

TEST(CloudTest, DropsALowCeilingAndALintel) {
  const std::vector<test::Ray> rays = test::SpinningRays(32, 1800, -30, 30);
  ExpectOnlyWalls({.room = {{-5, -4, 0}, {8, 6, 1.4}}, .rays = rays}, 1400);
  ExpectOnlyWalls({.things = {{{3, -4, 1.95}, {3.2, 6, 3}}}, .rays = rays}, 1400);
}

TEST(CloudTest, SeesWallsWhereTheFloorIsOutOfSight) {
  ExpectOnlyWalls(
      {.room = {{-3, -0.6, 0}, {3, 0.8, 2.5}}, .rays = test::SpinningRays(32, 1800, -7, 52)}, 1400);
}

TEST(CloudTest, LooksPastTheRobotsDeckAndLoad) {
  const Box deck = {{-1, -0.5, 0.1}, {0.6, 0.5, 0.5}};
  const Box load = {{-0.9, -0.3, 0.5}, {-0.4, 0.3, 0.65}};
  Shot shot = {.things = {deck, load}, .rays = test::SpinningRays(32, 1800, -45, 45)};
  ExpectOnlyWalls(shot, 1400);
  shot.things = {deck};
  shot.room = {{-500, -500, 0}, {500, 500, 500}};
  EXPECT_THAT(EndsOf(shot.Reduce()), IsEmpty());
}

TEST(CloudTest, ADepthCameraSaysNothingOfWhatItCannotSee) {
  Shot shot = {
      .rays = test::CameraRays(120, 400), .format = CloudFormat::PositionsOnly(), .rows = 120};
  shot.mount.roll_pitch_yaw_rad = {-100 * kDegree, 0, -90 * kDegree};
  ExpectOnlyWalls(shot, 330);
  for (const Point& end : EndsOf(shot.Reduce())) ASSERT_LT(std::abs(end.y_m), 1.1 * end.x_m);
}

TEST(CloudTest, ThinsAVeryLargeCloud) {
  Shot shot = {
      .rays = test::CameraRays(721, 1281), .format = CloudFormat::PositionsOnly(), .rows = 721};
  shot.mount.roll_pitch_yaw_rad = {-90 * kDegree, 0, -90 * kDegree};
  shot.format.row_padding = 8;
  ExpectOnlyWalls(shot, 355);
}

TEST(CloudTest, KeepsAllOfAPlanarLidarsCloud) {
  Shot shot = {.room = {{-1, -1, 0}, {8, 6, 3}}, .rays = test::SpinningRays(1, 720, 0, 0)};
  shot.mount.position_m[2] = 0.08;
  ExpectOnlyWalls(shot, 720);
}

TEST(CloudTest, AHeightBandChoosesWhatIsSeen) {
  const Shot shot = {.things = {{{3, -4, 0}, {3.1, 6, 0.9}}},
                     .rays = test::SpinningRays(32, 1800, -15, 15)};
  EXPECT_NEAR(WorstFromWall(shot.room, shot.Reduce()), 5, 0.05);
  const v1::Scan above = shot.Reduce(shot.Cloud(), {.height_band = HeightBand{1, 2.5}});
  EXPECT_GT(EndsOf(above).size(), 1400);
  EXPECT_LT(WorstFromWall(shot.room, above), 0.02);
}

TEST(CloudTest, ANarrowBandKeepsNearWalls) {
  const Shot shot = {.room = {{-1, -0.8, 0}, {1.5, 1, 3}}, .noise_m = 0.01};
  EXPECT_GT(EndsOf(shot.Reduce(shot.Cloud(), {.height_band = HeightBand{0.54, 0.62}})).size(),
            1400);
}

TEST(CloudTest, AShortReflectorStaysBright) {
  const Shot shot = {.things = {{{7.995, 0.9, 0.7}, {8, 1.1, 1}, 200}},
                     .format = CloudFormat::Ouster()};
  const v1::Scan scan = shot.Reduce();
  ASSERT_EQ(scan.intensities_size(), scan.ranges_m_size());
  int bright = 0;
  for (int beam = 0; beam < scan.ranges_m_size(); ++beam) {
    if (scan.intensities(beam) <= 10) continue;
    EXPECT_EQ(scan.intensities(beam), 200);
    EXPECT_LT(Distance(EndOf(scan, beam), {8, 1}), 0.12);
    ++bright;
  }
  EXPECT_GE(bright, 3);
  EXPECT_THAT(Shot().Reduce().intensities(), IsEmpty());
}

TEST(CloudTest, AnEmptyCloudIsAScanWithoutReadings) {
  EXPECT_THAT(EndsOf(Shot().Reduce({.stamp_s = Shot::kStampS, .height = 1})), IsEmpty());
}

TEST(CloudTest, SaysWhatIsWrongWithACloud) {
  const Shot shot = {.rays = test::SpinningRays(4, 10, -15, 15), .rows = 4};
  const std::vector<std::pair<std::function<void(RosCloud&)>, std::string>> cases = {
      {[](RosCloud& cloud) { cloud.data.pop_back(); }, "less data than its width"},
      {[](RosCloud& cloud) { ++cloud.width; }, "less data than its width"},
      {[](RosCloud& cloud) { --cloud.height; }, "more data than its width"},
      {[](RosCloud& cloud) { cloud.width = cloud.height = -1; }, "limit of 4194304 points"},
      {[](RosCloud& cloud) { cloud.fields.resize(2000); }, "limit of 1024 fields"},
      {[](RosCloud& cloud) { cloud.fields[1].offset = -2; }, "\"y\" at offset 4294967294"},
      {[](RosCloud& cloud) { cloud.fields[5].type = RosField::kFloat64; }, "point_step of 22"},
      {[](RosCloud& cloud) { cloud.fields[0].type = 99; }, "unknown type 99"},
      {[](RosCloud& cloud) { cloud.fields[2].name = "h"; }, "it has \"x\", \"y\", \"h\""},
      {[](RosCloud& cloud) { cloud.frame = "odom"; }, "does not move with the robot"}};
  for (const auto& [spoil, problem] : cases) {
    RosCloud cloud = shot.Cloud();
    spoil(cloud);
    EXPECT_THAT(
        ReadContent(test::McapFile(shot.Messages(cloud))).error,
        AllOf(HasSubstr("cannot use \"/points\" (sensor_msgs/PointCloud2)"), HasSubstr(problem)));
    // Among good ones it is skipped.
    test::RosMessages messages = shot.Messages(shot.Cloud());
    messages.push_back({"/points", Shot::kStampS + 0.6, cloud});
    const Reading log = ReadContent(test::McapFile(messages));
    EXPECT_EQ(log.updates.size(), 2);
    EXPECT_THAT(log.notes, HasSubstr(problem));
  }
}

TEST(CloudTest, SkipsACloudOverTheLimitAndReadsOneThatIsLargerThanAnyScan) {
  const Shot shot = {.rays = test::SpinningRays(4, 10, -15, 15),
                     .format = CloudFormat::PositionsOnly()};
  const auto padded_to = [&](size_t bytes) {
    RosCloud cloud = shot.Cloud();
    cloud.data.resize(cloud.row_step = bytes);
    return cloud;
  };
  test::RosMessages messages = shot.Messages(padded_to(20 << 20));
  messages.insert(messages.begin(), {"/points", kDriveStartS, padded_to(kMaxCloudBytes + 1)});
  const TempFolder folder;
  test::WriteSqliteBag(folder / "bag.db3", messages);
  for (const Reading& log :
       {ReadAll(folder / "bag.db3"), ReadContent(test::McapFile(messages, "zstd"))}) {
    ASSERT_EQ(log.updates.size(), 1) << log.error;
    EXPECT_THAT(EndsOf(log.updates[0].scans(0)), testing::Not(IsEmpty()));
    EXPECT_THAT(log.notes, HasSubstr("a cloud on \"/points\" that is over the limit of 128 MiB"));
  }
}

TEST(CloudTest, CloudsThatWaitForOdometryTakeBoundedMemory) {
  const std::vector<test::SeenPoint> points(kMaxKeptPoints, {{5, 0, 1}});
  const std::string bytes =
      Serialize({"", 0, PackCloud(1, points, CloudFormat::PositionsOnly())}, test::Wire::kRos1);
  ScanAssembler assembler({}, /*patience_s=*/2);
  v1::UpdateRequest update;
  size_t waiting = 0;
  for (; waiting < 20 && !assembler.Next(0, update); ++waiting) {
    assembler.AddScan(LidarType::kCloud, WireReader(bytes), 0);
  }
  EXPECT_GT(waiting, 5);
  EXPECT_LT(waiting * points.size() * PointCloud::kPointBytes, 140 << 20);
}

}  // namespace
}  // namespace fleetloc::formats
