#include <algorithm>
#include <cmath>
#include <span>

#include "client/formats/log/log_reader.h"
#include "client/formats/log/recording.h"
#include "client/formats/log/tum.h"
#include "client/formats/map/map_file.h"
#include "core/base/random.h"
#include "proto/convert.h"
#include "tests/e2e/drive.h"
#include "tests/support/checks.h"

namespace fleetloc::test {
namespace {

// Enough for a hundred metres, and quick under the sanitizers.
constexpr size_t kScansOfStretch = 1500;

class RealLogTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const auto folder = RealData("logs/" + GetParam());
    if (!folder) GTEST_SKIP() << "FLEETLOC_DATA is not set";
    data_ = *folder;
    map_ = data_ / "map.yaml";
    reference_ = Must(formats::ReadTum(data_ / "reference.tum"));
  }

  std::vector<v1::RecordedRequest> FirstScans(size_t count) const {
    const auto log = Must(formats::OpenLog(data_ / "run.clf.gz"));
    std::vector<v1::RecordedRequest> scans;
    for (v1::RecordedRequest scan; scans.size() < count && Must(log->Next(scan));) {
      scans.push_back(scan);
    }
    return scans;
  }

  // From the reference's first pose, and held against `reference_`.
  std::map<std::string, double> Replay(std::span<const v1::RecordedRequest> scans) const {
    std::string log;
    for (const v1::RecordedRequest& scan : scans) log += formats::FormatRecordingLine(scan);
    std::string tum;
    for (const formats::StampedPose& pose : reference_) tum += formats::FormatTumLine(pose);
    return FiguresOf(Fleetloc({"replay", "--map", map_, "--log", scratch_.Write("run.jsonl", log),
                               "--reference", scratch_.Write("reference.tum", tum), "--json",
                               InitialPoseFlag(reference_.front().pose)}));
  }

  TempFolder scratch_;
  std::filesystem::path data_;
  std::filesystem::path map_;
  std::vector<formats::StampedPose> reference_;
};

INSTANTIATE_TEST_SUITE_P(, RealLogTest, testing::Values("intel", "fr079", "aces", "killian"),
                         [](const auto& each) { return each.param; });

TEST_P(RealLogTest, IsTrackedWithDefaultsThroughARealServer) {
  const ServerProcess server;
  const auto figures =
      FiguresOf(Fleetloc({"replay", "--server", server.address(), "--map", map_, "--log",
                          data_ / "run.clf.gz", "--reference", data_ / "reference.tum", "--json"}));
  EXPECT_EQ(figures.at("compared"), reference_.size());
  EXPECT_LE(figures.at("median_error_cm"), 2.5);
  EXPECT_LE(figures.at("off_percent"), 0.1);
  EXPECT_LE(figures.at("wrong_while_tracking_percent"), 0.1);
  EXPECT_GE(figures.at("covered_percent"), 88);
  EXPECT_GE(figures.at("tracking_percent"), 98);
}

TEST_P(RealLogTest, IsHeldInACrowd) {
  std::vector<v1::RecordedRequest> scans = FirstScans(kScansOfStretch);
  // Twelve people wander across the view, and hide about half of it.
  Random random(1);
  std::vector<Point> people(12);
  for (Point& person : people) person = {random.Uniform(), 0.6 + 1.5 * random.Uniform()};
  for (v1::RecordedRequest& scan : scans) {
    auto& ranges_m = *scan.mutable_update()->mutable_scans(0)->mutable_ranges_m();
    for (auto& [share_of_view, range_m] : people) {
      share_of_view = std::fmod(share_of_view + 1 + 0.04 * (random.Uniform() - 0.5), 1);
      range_m = std::clamp(range_m + 0.2 * (random.Uniform() - 0.5), 0.6, 2.1);
      const int first = share_of_view * ranges_m.size();
      for (int i = first; i < first + ranges_m.size() / 16; ++i) {
        float& beam_m = ranges_m[i % ranges_m.size()];
        beam_m = std::min<float>(beam_m, range_m + 0.03 * random.Uniform());
      }
    }
  }
  const auto figures = Replay(scans);
  EXPECT_LE(figures.at("off_percent"), 2);
  EXPECT_LE(figures.at("wrong_while_tracking_percent"), 1);
  EXPECT_GE(figures.at("tracking_percent"), 80);
}

TEST_P(RealLogTest, IsFoundAfterAKidnap) {
  std::vector<v1::RecordedRequest> scans = FirstScans(kScansOfStretch * 4 / 3);
  // A part is cut out, with no sign of that in the odometry or the stamps.
  const auto cut = scans.begin() + kScansOfStretch / 3;
  const auto resumed = cut + kScansOfStretch / 3;
  const v1::UpdateRequest left = cut->update();
  const v1::UpdateRequest arrived = resumed->update();
  const double skipped_s = arrived.stamp_s() - left.stamp_s();
  const Pose shift = FromProto(left.odometry()) * Inverse(FromProto(arrived.odometry()));
  for (v1::RecordedRequest& scan : std::span(resumed, scans.end())) {
    v1::UpdateRequest& update = *scan.mutable_update();
    *update.mutable_odometry() = ToProto(shift * FromProto(update.odometry()));
    update.set_stamp_s(update.stamp_s() - skipped_s);
  }
  scans.erase(cut, resumed);
  // Only the start and the last third count.
  const double judged_from_s = scans[scans.size() * 2 / 3].update().stamp_s() + skipped_s;
  reference_.erase(
      reference_.begin() + 1,
      std::ranges::lower_bound(reference_, judged_from_s, {}, &formats::StampedPose::stamp_s));
  for (formats::StampedPose& pose : std::span(reference_).subspan(1)) pose.stamp_s -= skipped_s;

  const auto figures = Replay(scans);
  EXPECT_GE(figures.at("jumps"), 1);
  EXPECT_GE(figures.at("compared"), 10);
  EXPECT_EQ(figures.at("off_percent"), 0);
  EXPECT_GE(figures.at("tracking_percent"), 80);
}

TEST_P(RealLogTest, IsHeldOnAStaleMap) {
  // In every ninth square of 5 m, the map lacks the walls and shows a pallet that is not there.
  v1::Map map = Must(formats::ReadMap(map_)).map;
  v1::OccupancyGrid& grid = *map.mutable_grid();
  std::string& cells = *grid.mutable_cells();
  const size_t side = 5 / grid.resolution_m();
  for (size_t cell = 0; cell < cells.size(); ++cell) {
    const size_t x = cell % grid.width() % (3 * side);
    const size_t y = cell / grid.width() % (3 * side);
    if (x < side && y < side) cells[cell] = std::max(x, y) < side / 5 ? 100 : 0;
  }
  map_ = scratch_ / "stale.yaml";
  Must(formats::WriteMap(map, map_));

  const auto figures = Replay(FirstScans(kScansOfStretch));
  EXPECT_LE(figures.at("off_percent"), 2);
  EXPECT_LE(figures.at("wrong_while_tracking_percent"), 0.5);
  EXPECT_GE(figures.at("tracking_percent"), 65);
}

TEST_P(RealLogTest, IsNeverTrackedInAnotherBuilding) {
  const std::string other = GetParam() == "intel" ? "fr079" : "intel";
  map_ = *RealData("logs/" + other) / "map.yaml";
  reference_ = Must(formats::ReadTum(map_.parent_path() / "reference.tum"));
  // Only the start is taken from it.
  reference_ = {{FirstScans(1)[0].update().stamp_s(), reference_.front().pose}};
  EXPECT_EQ(Replay(FirstScans(kScansOfStretch / 3)).at("tracking_percent"), 0);
}

}  // namespace
}  // namespace fleetloc::test
