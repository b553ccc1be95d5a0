#include <cmath>
#include <map>
#include <numbers>
#include <random>

#include "absl/strings/str_cat.h"
#include "client/formats/log/recording.h"
#include "client/formats/log/tum.h"
#include "tests/bag_writer/bags.h"
#include "tests/formats/reading.h"

namespace fleetloc::formats {
namespace {

constexpr double kOneDegree = std::numbers::pi / 180;

// The robot faces along y, with the laser 0.2 m ahead of it.
constexpr char kCarmen[] =
    "PARAM robot_frontlaser_offset 0.2 host 0\n"
    "ODOM 1 2 1.5707963 0 0 0 9.9 host 0.1\n"
    "FLASER 3 1.5 2.25 81.83 1 2.2 1.5707963 1 2 1.5707963 10.25 host 0.2\n"
    "FLASER 3 1.5 nan inf 1 3.2 1.5707963 1 3 1.5707963 9.5 host 0.3\n";

std::string Flaser(int beams, const std::string& poses = "0 0 0 0 0 0") {
  return absl::StrCat("FLASER ", beams, " ", absl::StrJoin(std::vector(beams, 1), " "), " ", poses,
                      " 1 host 1\n");
}

TEST(CarmenTest, ReadsScansInFileOrderWithOdometryAndMount) {
  const Reading log = ReadContent(kCarmen);
  ASSERT_EQ(log.updates.size(), 2) << log.error;
  EXPECT_EQ(log.updates[0].stamp_s(), 10.25);
  EXPECT_EQ(log.updates[1].stamp_s(), 9.5);
  EXPECT_EQ(log.updates[1].odometry().ShortDebugString(), "x_m: 1 y_m: 3 yaw_rad: 1.5707963");
  const v1::Scan& scan = log.updates[0].scans(0);
  EXPECT_THAT(scan.ranges_m(), ElementsAre(1.5F, 2.25F, 81.83F));
  EXPECT_NEAR(scan.mount().x_m(), 0.2, 1e-6);
  EXPECT_NEAR(scan.mount().y_m(), 0, 1e-6);
  EXPECT_EQ(scan.range_max_m(), 50);
  EXPECT_THAT(log.updates[1].scans(0).ranges_m(), ElementsAre(1.5F, testing::IsNan(), INFINITY));
  EXPECT_EQ(log.notes, "");
}

TEST(CarmenTest, TakesTheGeometryOfEachScanFromItsCount) {
  const std::map<int, std::pair<double, double>> start_and_step = {
      {180, {-90, 1}},    {181, {-90, 1}},    {360, {-90, 0.5}}, {361, {-90, 0.5}},
      {400, {-50, 0.25}}, {401, {-50, 0.25}}, {91, {-90, 2}}};
  for (const auto& [count, degrees] : start_and_step) {
    const v1::Scan scan = ReadContent(Flaser(5) + Flaser(count)).updates.at(1).scans(0);
    EXPECT_NEAR(scan.angle_min_rad(), degrees.first * kOneDegree, 1e-12) << count;
    EXPECT_NEAR(scan.angle_increment_rad(), degrees.second * kOneDegree, 1e-12) << count;
  }
  EXPECT_EQ(ReadContent("PARAM robot_front_laser_max 60 host 0\n" + Flaser(3))
                .updates.at(0)
                .scans(0)
                .range_max_m(),
            60);
}

TEST(CarmenTest, ReadsFrontAndRearInTheNewStyleAndSkipsTheirOldCopies) {
  const Reading log = ReadContent(
      "ROBOTLASER1 0 -2 4 0.5 30 0.01 1 2 1 2 2 77 78 5.3 0 0 5 0 0 0.1 0 0 0 1000000 12.5 host "
      "0\n" +
      Flaser(2) +
      "ROBOTLASER2 0 1 -2 -0.25 81.9 0.01 0 1 7 0 4.6 0 3.14 5 0 0 0 0 0 0 12.75 host 0\n");
  ASSERT_EQ(log.updates.size(), 2) << log.error;
  EXPECT_EQ(log.updates[0].stamp_s(), 12.5);
  EXPECT_EQ(log.updates[0].scans(0).angle_min_rad(), -2);
  EXPECT_EQ(log.updates[0].scans(0).range_max_m(), 30);
  EXPECT_NEAR(log.updates[0].scans(0).mount().x_m(), 0.3, 1e-9);
  EXPECT_EQ(log.updates[1].stamp_s(), 12.75);
  EXPECT_EQ(log.updates[1].scans(0).angle_increment_rad(), -0.25);
  EXPECT_LT(log.updates[1].scans(0).range_max_m(), 81.83);
  EXPECT_NEAR(log.updates[1].scans(0).mount().yaw_rad(), 3.14, 1e-9);
  EXPECT_THAT(log.notes, HasSubstr("skipped FLASER"));
}

TEST(CarmenTest, DoesNotTakeASlamCorrectionForTheMount) {
  std::string text = "PARAM robot_frontlaser_offset 0.2 host 0\n";
  for (int i = 0; i < 10; ++i) text += Flaser(3, absl::StrCat("0.2 ", 0.1 * i, " 0 0 0 0"));
  const Reading log = ReadContent(text);
  EXPECT_EQ(log.updates.at(9).scans(0).mount().ShortDebugString(), "x_m: 0.2");
  EXPECT_THAT(log.notes, HasSubstr("the mount is from the PARAM lines"));
}

TEST(CarmenTest, KeepsTheScanOfAGarbageOdometrySample) {
  const std::string good = Flaser(3, "0.2 0 0 0 0 0");
  for (const char* pose : {"1e256 0 0", "0 nan 0", "0 0 -inf", "-2e8 0 0"}) {
    const Reading log =
        ReadContent(absl::StrCat(good, Flaser(3, absl::StrCat(pose, " ", pose)), good));
    ASSERT_EQ(log.updates.size(), 3) << log.error;
    EXPECT_FALSE(log.updates[1].has_odometry());
    EXPECT_EQ(log.updates[1].scans(0).mount().x_m(), 0.2);
    EXPECT_TRUE(log.updates[2].has_odometry());
    EXPECT_THAT(log.notes, AllOf(HasSubstr("skipped odometry"), HasSubstr("line 2")));
  }
}

TEST(CarmenTest, ReadsLogsAsPeopleSaveThem) {
  std::vector<std::string> variants = SavedVariants(kCarmen);
  variants.push_back(absl::StrReplaceAll(kCarmen, {{" ", "\t "}}));

  variants.push_back(absl::StrReplaceAll(kCarmen, {{"host", "10.0.0.7"}}));
  for (const char* method : {"bz2", "lz4", "zstd"})
    variants.push_back(test::Compress(kCarmen, method));
  for (const std::string& variant : variants) {
    const Reading log = ReadContent(variant);
    EXPECT_EQ(log.requests, ReadContent(kCarmen).requests) << variant;
    EXPECT_EQ(log.notes + log.error, "");
  }
}

TEST(CarmenTest, ReplaysUpToACutAnywhereInTheLastLine) {
  const std::string text = kCarmen;
  for (size_t size = text.rfind("FLASER") + 6; size <= text.rfind("host"); ++size) {
    for (const size_t zeros : {0, 4096}) {
      const Reading log = ReadContent(text.substr(0, size) + std::string(zeros, '\0'));
      EXPECT_EQ(log.updates.size(), 1) << size << log.error;
      EXPECT_THAT(log.notes, HasSubstr("cut off in line 4")) << size;
    }
  }
  EXPECT_THAT(ReadContent(text + "ODOM 1 2 1.5").notes, HasSubstr("cut off in line 5"));
}

TEST(CarmenTest, TellsACutInACompressedLogFromDamage) {
  std::mt19937 random(1);
  std::string text;
  for (int i = 0; i < 20000; ++i)
    text += Flaser(2, absl::StrCat("nan 0 0 0.", random(), " 0.", random(), " 0"));
  std::string packed = test::Compress(text, "bz2");
  const Reading cut = ReadContent(packed.substr(0, packed.size() / 2));
  EXPECT_GT(cut.updates.size(), 7000);
  EXPECT_THAT(cut.notes, HasSubstr("cut off"));
  EXPECT_EQ(cut.error, "");

  packed.replace(packed.size() / 4, 8, "damaged!");
  EXPECT_NE(ReadContent(packed).error, "");
}

TEST(CarmenTest, NamesTheCauseOfEachRefusal) {
  const std::map<std::string, std::string> causes = {
      {Flaser(3) + "FLASER 2 1 x 0 0 0 0 0 0 1 host 1\n",
       "line 2: expected a number for range 2 of 2, found \"x\""},
      {"FLASER 2 1,5 2 0 0 0 0 0 0 1 host 1\n", "found \"1,5\""},
      {"FLASER 3 1 2 0 0 0 0 0 0 1 host 1\n", "the stamp, found \"host\""},
      {"FLASER 1 1 2 0 0 0 0 0 0 1 host 1\n", "more numbers than its count"},
      {"FLASER 906970164 1\n", "from 0 to 65536"},
      {"RAWLASER1 0 0 0 0 0 0 0 0 0 1 host 1\n", "only RAWLASER"},
      {"stamp,x,y\n", "holds no scans"},
      {"\xFF\xFE"
       "F",
       "UTF-16"},
      {"", "is empty"},
      {test::Compress(std::string(65 << 20, 'x'), "zstd"), "limit of 64 MiB"},
  };
  for (const auto& [text, cause] : causes) EXPECT_THAT(ReadContent(text).error, HasSubstr(cause));
  EXPECT_THAT(ReadAll(TempFolder() / "absent.clf").error, HasSubstr("absent.clf: No such file"));
}

TEST(CarmenTest, ReadsRealLogs) {
  const auto logs = test::RealData("logs");
  if (!logs) GTEST_SKIP() << "needs FLEETLOC_DATA";
  const Reading old_style = ReadAll(*logs / "fr079/run.clf.gz");
  ASSERT_EQ(old_style.updates.size(), 3975);
  EXPECT_NEAR(old_style.updates.back().scans(0).mount().x_m(), -0.04, 1e-4);
  const Reading new_style = ReadAll(*logs / "format_samples/fr_clinic_robotlaser1.clf.gz");
  ASSERT_EQ(new_style.updates.size(), 300);
  EXPECT_NEAR(new_style.updates.back().scans(0).mount().x_m(), 0.22, 1e-4);
  EXPECT_EQ(old_style.notes + new_style.notes, "");
}

TEST(RecordingTest, ReadsBackEveryBit) {
  std::mt19937_64 random(1);
  std::vector<v1::RecordedRequest> requests(50);
  requests[0].mutable_reset()->set_seed(UINT64_MAX);
  requests[0].mutable_reset()->set_filter_state(std::string("\0\xFF\n", 3));
  requests[0].mutable_reset()->mutable_options()->mutable_refinement()->set_enabled(false);
  requests[1].mutable_kidnap();
  for (size_t i = 2; i < requests.size(); ++i) {
    v1::UpdateRequest& update = *requests[i].mutable_update();
    update.set_stamp_s(std::uniform_real_distribution(0.0, 2e9)(random));
    update.mutable_odometry()->set_x_m(std::normal_distribution(0.0, 1e-3)(random));
    update.add_sightings()->set_id(0);
    v1::Scan& scan = *update.add_scans();
    for (const float range_m : {NAN, INFINITY, -INFINITY, 0.0F, std::numeric_limits<float>::max()})
      scan.add_ranges_m(range_m);
    for (int beam = 0; beam < 50; ++beam)
      scan.add_ranges_m(std::uniform_real_distribution(0.0F, 30.0F)(random));
  }
  const TempFolder folder;
  RecordingWriter writer = Must(RecordingWriter::Create(folder / "run.jsonl"));
  std::vector<std::string> expected;
  for (const v1::RecordedRequest& request : requests) {
    Must(writer.Write(request));
    expected.push_back(request.SerializeAsString());
  }
  Must(writer.Close());
  const Reading log = ReadAll(folder / "run.jsonl");
  EXPECT_EQ(log.error, "");
  EXPECT_TRUE(log.requests == expected);
}

TEST(RecordingTest, NamesABadLineAndReplaysUpToACut) {
  const std::string good = "{\"update\": {\"stamp_s\": 1}}\n";
  EXPECT_THAT(ReadContent(good + "{\"update\": {\"stmp\": 1}}\n").error,
              AllOf(HasSubstr("line 2"), HasSubstr("stmp")));
  EXPECT_THAT(ReadContent(good + "{}\n").error, HasSubstr("expected one of reset, update"));
  const Reading cut = ReadContent(good + "{\"update\": {\"sta");
  EXPECT_EQ(cut.updates.size(), 1);
  EXPECT_THAT(cut.notes, HasSubstr("cut off"));
}

TEST(RecordingTest, ReadsTheNonFiniteNumbersThatPythonWrites) {
  const Reading log =
      ReadContent(R"({"update": {"scans": [{"ranges_m": [NaN, Infinity,-Infinity, "NaN"]}]}})");
  ASSERT_EQ(log.error, "");
  EXPECT_THAT(log.updates.at(0).scans(0).ranges_m(),
              ElementsAre(testing::IsNan(), INFINITY, -INFINITY, testing::IsNan()));
}

TEST(RecordingTest, ReportsAFullDisk) {
  RecordingWriter writer = Must(RecordingWriter::Create("/dev/full"));
  writer.Write({}).IgnoreError();
  EXPECT_THAT(std::string(writer.Close().message()), HasSubstr("No space left"));
}

absl::StatusOr<std::vector<StampedPose>> ReadTumText(const std::string& text) {
  return ReadTum(TempFolder().Write("my run.tum", text));
}

TEST(TumTest, SortsByStampAndKeepsTheHeading) {
  const std::string text =
      FormatTumLine({1.7e9 + 0.000001, {1, -2, -3}}) + "5 3 4 9 0 0 0.707 0.707 # tilted\n";
  std::vector<std::string> variants = SavedVariants(text);
  variants.push_back(absl::StrReplaceAll(text, {{" ", "\t"}}));
  for (const std::string& variant : variants) {
    const std::vector<StampedPose> poses = Must(ReadTumText(variant));
    ASSERT_EQ(poses.size(), 2);
    EXPECT_NEAR(poses[0].pose.yaw_rad, 90 * kOneDegree, 1e-9);
    EXPECT_EQ(poses[1].stamp_s, 1.7e9 + 0.000001);
    EXPECT_EQ(poses[1].pose.y_m, -2);
    EXPECT_NEAR(poses[1].pose.yaw_rad, -3, 1e-8);
  }
}

TEST(TumTest, NamesTheCauseOfEachRefusal) {
  const std::map<std::string, std::string> causes = {
      {"1 2 3 0.5\n", "line 1: the line ends before qx"},
      {"1 2 3 0 0 0 0 1 7\n", "too many values"},
      {"1 nan 3 0 0 0 0 1\n", "x is nan"},
      {"1 2 3 0 0 0 0 0\n", "quaternion's length is 0"},
      {"1,5 2 3 0 0 0 0 1\n", "found \"1,5\""},
      {"# nothing\n", "holds no poses"}};
  for (const auto& [text, cause] : causes)
    EXPECT_THAT(ErrorOf(ReadTumText(text)), HasSubstr(cause));
}

}  // namespace
}  // namespace fleetloc::formats
