// Files from real robots, through `fleetloc replay` as they are.

#include <cmath>
#include <filesystem>
#include <map>
#include <numbers>
#include <random>

#include "absl/strings/str_replace.h"
#include "client/formats/log/recording.h"
#include "client/formats/map/map_file.h"
#include "proto/convert.h"
#include "tests/own_files/replaying.h"

namespace fleetloc::test {
namespace {

using testing::HasSubstr;

class RealFilesTest : public testing::Test {
 protected:
  void SetUp() override {
    if (!RealData("")) GTEST_SKIP() << "needs FLEETLOC_DATA";
  }
  static std::string Data(const std::string& relative) { return *RealData(relative); }
};

TEST_F(RealFilesTest, FiveContainersGiveOneTrajectory) {
  std::string first;
  for (const std::string name : {"bz2.bag", "lz4.bag", "sqlite3", "mcap", "mcap_zstd"}) {
    const Replayed replay({"--map", Data("bags/converted/map.yaml"), "--log",
                           Data("bags/converted/fr079_" + name), "--initial-pose=0.038,0,0.002",
                           "--reference", Data("bags/converted/reference.tum")});
    if (first.empty()) first = replay.tum;
    EXPECT_TRUE(replay.tum == first) << name;
    EXPECT_EQ(replay.Figure("compared"), 980);
    EXPECT_LE(replay.Figure("median_error_cm"), 3.5);
  }
}

TEST_F(RealFilesTest, SplitBagsWithoutMetadataReplayWhole) {
  for (const std::string name : {"lyrical_60s", "killed_compress"}) {
    const Replayed replay({"--map", Data("faults/room/map.yaml"), "--log",
                           Data("faults/room/" + name), "--reference",
                           Data("faults/room/reference.tum")});
    EXPECT_EQ(replay.Figure("compared"), 299) << name;
    EXPECT_LE(replay.Figure("max_error_cm"), 5) << name;
  }
}

TEST_F(RealFilesTest, TheVerdictTellsTheRightMapFromAnother) {
  const auto verdict = [](const std::string& map) {
    return Fleetloc({"replay", "--map", Data(map), "--log", Data("bags/converted/fr079_mcap")}).out;
  };
  EXPECT_THAT(verdict("bags/converted/map.yaml"), HasSubstr("Verdict: good."));
  EXPECT_THAT(verdict("maps/nav2_depot/depot.yaml"), HasSubstr("does not fit this map"));
}

TEST_F(RealFilesTest, MultiEchoAndXcdr2BagsReplay) {
  for (const std::string name : {"multiecho.db3", "xcdr2_le.db3"}) {
    const Replayed replay({"--map", Data("faults/room/map.yaml"), "--log",
                           Data("faults/room/" + name), "--reference",
                           Data("faults/room/reference.tum")});
    EXPECT_EQ(replay.Figure("compared"), 199);
    EXPECT_LE(replay.Figure("median_error_cm"), 1);
  }
}

TEST_F(RealFilesTest, AnIncompleteBagGetsAMessageThatSaysWhatIsMissing) {
  const std::map<std::string, std::string> messages = {
      {"nav2_turtlebot_no_scan.mcap", "no sensor_msgs/LaserScan"},
      {"hokuyo_no_odometry.bag", "has no odometry"},
      {"format_v1_2.bag", "obsolete version 1"}};
  for (const auto& [name, message] : messages) {
    const Outcome outcome = Fleetloc({"replay", "--map", Data("bags/converted/map.yaml"), "--log",
                                      Data("bags/incomplete/" + name)});
    EXPECT_EQ(outcome.exit_code, 1);
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

TEST_F(RealFilesTest, EveryParameterFileIsAcceptedAndKeepsRecoveryOn) {
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator(Data("params"))) {
    if (entry.path().extension() != ".yaml") continue;
    ++files;
    const Outcome outcome = Fleetloc({"options", "--amcl-params", entry.path()});
    EXPECT_EQ(outcome.exit_code, 0) << outcome;
    EXPECT_THAT(outcome.out, testing::ContainsRegex("method:? +search"));
    if (entry.path().stem() == "ros1_robotnik_summit_xl") {
      EXPECT_THAT(outcome.err, HasSubstr("odom_model_type: the value is a placeholder"));
    }
  }
  EXPECT_EQ(files, 8);
}

class DifferentialParamsTest : public RealFilesTest,
                               public testing::WithParamInterface<const char*> {};

TEST_P(DifferentialParamsTest, TrackIntel) {
  const Replayed replay({"--map", Data("logs/intel/map.yaml"), "--log",
                         Data("logs/intel/run.clf.gz"), "--initial-pose=-0.016,-0.145,0.087",
                         "--reference", Data("logs/intel/reference.tum"), "--amcl-params",
                         Data(std::string("params/") + GetParam() + ".yaml")});
  EXPECT_EQ(replay.Figure("compared"), 455);
  EXPECT_LE(replay.Figure("off_percent"), 1);
}

// The other Nav2 files give the same options as the first.
INSTANTIATE_TEST_SUITE_P(, DifferentialParamsTest,
                         testing::Values("nav2_default", "ros1_robotnik_summit_xl",
                                         "ros1_teb_tutorial"));

// A robot that wanders among the occupied cells of a grid without a yaw.
class Wanderer {
 public:
  Wanderer(v1::OccupancyGrid grid, const Pose& start) : grid_(std::move(grid)), pose_(start) {}

  const Pose& pose() const { return pose_; }

  v1::RecordedRequest Step() {
    const bool blocked = std::min({Cast(-0.5), Cast(0), Cast(0.5)}) < 0.7;
    const Pose step = blocked ? Pose{0, 0, 0.25} : Pose{0.15, 0, 0};
    pose_ = pose_ * step;
    odometry_ = odometry_ * Pose{step.x_m * 1.03, 0, step.yaw_rad * 0.97 + 0.004};
    v1::RecordedRequest request;
    v1::UpdateRequest& update = *request.mutable_update();
    update.set_stamp_s(time_s_ += 0.2);
    *update.mutable_odometry() = ToProto(odometry_);
    v1::Scan& scan = *update.add_scans();
    scan.set_angle_increment_rad(2 * std::numbers::pi / kBeams);
    scan.set_range_max_m(kMaxRangeM);
    for (int beam = 0; beam < kBeams; ++beam) {
      const double range_m = Cast(beam * scan.angle_increment_rad());
      scan.add_ranges_m(range_m < kMaxRangeM ? static_cast<float>(range_m + noise_m_(random_))
                                             : INFINITY);
    }
    return request;
  }

 private:
  static constexpr int kBeams = 120;
  static constexpr double kMaxRangeM = 12;

  double Cast(double bearing_rad) const {
    const double cell_m = grid_.resolution_m();
    const double x = (pose_.x_m - grid_.origin().x_m()) / cell_m;
    const double y = (pose_.y_m - grid_.origin().y_m()) / cell_m;
    const double dx = std::cos(pose_.yaw_rad + bearing_rad);
    const double dy = std::sin(pose_.yaw_rad + bearing_rad);
    const char* cells = grid_.cells().data();
    const int width = static_cast<int>(grid_.width());
    const int height = static_cast<int>(grid_.height());
    for (int half_cells = 0; half_cells * cell_m < 2 * kMaxRangeM; ++half_cells) {
      const int column = static_cast<int>(x + dx * half_cells / 2);
      const int row = static_cast<int>(y + dy * half_cells / 2);
      if (column < 0 || row < 0 || column >= width || row >= height) break;
      if (cells[row * width + column] == 100) return half_cells * cell_m / 2;
    }
    return kMaxRangeM;
  }

  v1::OccupancyGrid grid_;
  Pose pose_;
  Pose odometry_;
  double time_s_ = 0;
  std::mt19937 random_{1};
  std::normal_distribution<double> noise_m_{0, 0.02};
};

// A drive among the walls that a map has once one of its thresholds is mended.
struct MendedMapDrive {
  MendedMapDrive(const std::filesystem::path& map, const std::string& threshold,
                 const std::string& mended_threshold, const Pose& start) {
    mended =
        folder.Write("mended.yaml",
                     absl::StrReplaceAll(
                         Slurp(map), {{threshold, mended_threshold},
                                      {"image: ", "image: " + map.parent_path().string() + "/"}}));
    Wanderer robot(Must(formats::ReadMap(mended)).map.grid(), start);
    std::string log;
    std::string truth;
    for (int i = 0; i < 300; ++i) {
      const v1::RecordedRequest request = robot.Step();
      log += formats::FormatRecordingLine(request);
      truth += formats::FormatTumLine({request.update().stamp_s(), robot.pose()});
    }
    folder.Write("run.jsonl", log);
    folder.Write("truth.tum", truth);
  }

  // Without an initial pose.
  Replayed ReplayOn(const std::string& map) const {
    return Replayed(
        {"--map", map, "--log", folder / "run.jsonl", "--reference", folder / "truth.tum"});
  }

  TempFolder folder;
  std::string mended;
};

TEST_F(RealFilesTest, UnknownSpaceThatTurnedFreeDoesNoHarm) {
  const std::string map = Data("maps/nav2_depot/depot.yaml");
  const MendedMapDrive drive(map, "free_thresh: 0.25", "free_thresh: 0.196", {5, 7, 0.3});
  const Replayed as_it_is = drive.ReplayOn(map);
  EXPECT_THAT(as_it_is.outcome.err, HasSubstr("free_thresh 0.25"));
  EXPECT_LE(as_it_is.Figure("off_percent"), 2);
  EXPECT_LT(as_it_is.Figure("median_error_cm"), 3);
  EXPECT_LT(as_it_is.Figure("median_error_cm"),
            drive.ReplayOn(drive.mended).Figure("median_error_cm") + 0.5);
}

TEST_F(RealFilesTest, PaleWallsServeWithOrWithoutTheAdvice) {
  const std::string map = Data("maps/willow_garage/willow-2010-02-18-0.10.yaml");
  EXPECT_THAT(Fleetloc({"map", "info", map}).err, HasSubstr("occupied_thresh: 0.25"));
  for (const Pose& start : {Pose{19.2, 24.7, 0.3}, Pose{34.8, 16.3, 0}}) {
    const MendedMapDrive drive(map, "occupied_thresh: 0.65", "occupied_thresh: 0.25", start);
    for (const std::string& on : {map, drive.mended}) {
      const Replayed replayed = drive.ReplayOn(on);
      EXPECT_LE(replayed.Figure("off_percent"), 2);
      EXPECT_LT(replayed.Figure("median_error_cm"), 5);
    }
  }
}

}  // namespace
}  // namespace fleetloc::test
