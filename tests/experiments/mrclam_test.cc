// Real robots with a camera that reads barcodes, from Keith Leung's UTIAS Multi-Robot Cooperative
// Localization and Mapping Dataset (2009), converted to recordings and replayed.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <iostream>
#include <iterator>
#include <map>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "client/formats/log/recording.h"
#include "client/formats/log/tum.h"
#include "client/formats/map/map_file.h"
#include "client/scenarios/messages.h"
#include "tests/support/checks.h"
#include "tests/support/process.h"

namespace fleetloc::sim {
namespace {

using test::Must;
using Rows = std::vector<std::vector<double>>;

// Updates come at this period and with every sighting. Only the first kind is scored, or the long
// stretches without a landmark would count for too little.
constexpr double kTickS = 0.25;

Rows ReadRows(const std::filesystem::path& path) {
  Rows rows;
  std::istringstream text(test::Slurp(path));
  for (std::string line; std::getline(text, line);) {
    if (line.starts_with('#')) continue;
    std::istringstream numbers(line);
    rows.emplace_back(std::istream_iterator<double>(numbers), std::istream_iterator<double>());
  }
  return rows;
}

MapLayers BarcodeMap(const std::filesystem::path& folder) {
  std::map<double, uint32_t> barcodes;
  for (const auto& row : ReadRows(folder / "Barcodes.dat")) barcodes[row[0]] = row[1];
  MapLayers map;
  for (const auto& row : ReadRows(folder / "Landmark_Groundtruth.dat")) {
    map.landmarks.push_back({barcodes.at(row[0]), {row[1], row[2]}});
  }
  return map;
}

// The rows of `commands` are time, speed and turn rate. Each holds until the next.
VelocityCommand MeanCommand(const Rows& commands, double from_s, double to_s) {
  VelocityCommand mean{.duration_s = to_s - from_s};
  auto row = std::ranges::upper_bound(commands, from_s, {}, [](const auto& r) { return r[0]; }) - 1;
  for (; (*row)[0] < to_s; ++row) {
    const double share =
        (std::min(row[1][0], to_s) - std::max(row[0][0], from_s)) / mean.duration_s;
    mean.velocity.forward_m_s += share * row[0][1];
    mean.velocity.turn_rad_s += share * row[0][2];
  }
  return mean;
}

class MrclamRun {
 public:
  MrclamRun(const std::filesystem::path& folder, const std::string& robot)
      : map_(BarcodeMap(folder)),
        commands_(ReadRows(folder / (robot + "_Odometry.dat"))),
        sightings_(ReadRows(folder / (robot + "_Measurement.dat"))),
        truth_(ReadRows(folder / (robot + "_Groundtruth.dat"))) {
    Must(formats::WriteMap(ToMap(map_), folder_ / "map.yaml"));
  }

  // Strangers are the other robots and misread barcodes.
  void Record(bool with_strangers) const {
    std::map<double, std::vector<Sighting>> updates;
    for (const double tick_s : Ticks()) updates[tick_s] = {};
    for (const auto& row : sightings_) {
      if (row[0] <= start_s() || row[0] >= end_s()) continue;
      std::vector<Sighting>& sightings = updates[row[0]];
      const std::optional<uint32_t> id = row[1];
      // The camera judges depth along its axis, from a barcode's height. The API takes a distance.
      if (with_strangers || std::ranges::count(map_.landmarks, id, &Landmark::id) > 0) {
        sightings.push_back({id, row[2] / std::cos(row[3]), row[3]});
      }
    }
    auto recording = Must(formats::RecordingWriter::Create(folder_ / "run.jsonl"));
    v1::RecordedRequest line;
    double last_s = start_s();
    for (const auto& [stamp_s, sightings] : updates) {
      Observation observation{.stamp_s = stamp_s, .sightings = sightings};
      if (stamp_s > last_s) observation.command = MeanCommand(commands_, last_s, stamp_s);
      last_s = stamp_s;
      *line.mutable_update() = ToUpdateRequest(observation);
      Must(recording.Write(line));
    }
    Must(recording.Close());
  }

  double ReplayedRmseM(bool with_strangers) const {
    Record(with_strangers);
    const Pose start = TruthAt(start_s());
    const test::Outcome outcome = test::Fleetloc(
        {"replay", "--map", folder_ / "map.yaml", "--log", folder_ / "run.jsonl", "--output",
         folder_ / "poses.tum",
         absl::StrCat("--initial-pose=", start.x_m, ",", start.y_m, ",", start.yaw_rad), "--set",
         "motion.speed_sigma_m_s=0.04", "--set", "motion.turn_rate_sigma_rad_s=0.08"});
    EXPECT_EQ(outcome.exit_code, 0) << outcome;
    const std::vector<formats::StampedPose> poses = Must(formats::ReadTum(folder_ / "poses.tum"));
    const std::vector<double> ticks_s = Ticks();
    double squares = 0;
    for (const double tick_s : ticks_s) {
      const auto at =
          std::ranges::lower_bound(poses, tick_s - 1e-4, {}, &formats::StampedPose::stamp_s);
      squares += std::pow(Distance(poses.at(at - poses.begin()).pose, TruthAt(tick_s)), 2);
    }
    const double rmse_m = std::sqrt(squares / ticks_s.size());
    std::cout << "position RMSE: " << rmse_m << " m\n";
    return rmse_m;
  }

 private:
  double start_s() const { return commands_.front()[0]; }
  double end_s() const { return std::min(commands_.back()[0], truth_.back()[0]); }

  std::vector<double> Ticks() const {
    std::vector<double> ticks_s(static_cast<size_t>((end_s() - start_s()) / kTickS));
    for (size_t i = 0; i < ticks_s.size(); ++i) ticks_s[i] = start_s() + i * kTickS;
    return ticks_s;
  }

  Pose TruthAt(double stamp_s) const {
    const auto at =
        std::ranges::lower_bound(truth_, stamp_s, {}, [](const auto& r) { return r[0]; });
    const std::vector<double>& row = truth_.at(at - truth_.begin());
    return {row[1], row[2], row[3]};
  }

  test::TempFolder folder_;
  MapLayers map_;
  Rows commands_;
  Rows sightings_;
  Rows truth_;
};

class MrclamTest : public testing::Test {
 protected:
  void SetUp() override {
    if (!folder) GTEST_SKIP() << "FLEETLOC_DATA is not set";
  }

  const std::optional<std::filesystem::path> folder = test::RealData("landmarks/mrclam6");
};

TEST_F(MrclamTest, Robot1IsWithin15CentimetresAndStrangersChangeNothing) {
  const MrclamRun run(*folder, "Robot1");
  const double rmse_m = run.ReplayedRmseM(/*with_strangers=*/true);
  EXPECT_LE(rmse_m, 0.15);
  EXPECT_EQ(run.ReplayedRmseM(/*with_strangers=*/false), rmse_m);
}

TEST_F(MrclamTest, Robot3IsWithin15Centimetres) {
  EXPECT_LE(MrclamRun(*folder, "Robot3").ReplayedRmseM(/*with_strangers=*/true), 0.15);
}

}  // namespace
}  // namespace fleetloc::sim
