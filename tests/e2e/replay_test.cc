#include <algorithm>
#include <csignal>
#include <limits>

#include "client/formats/log/tum.h"
#include "tests/e2e/drive.h"
#include "tests/support/checks.h"

namespace fleetloc::test {
namespace {

using testing::HasSubstr;

TEST(ReplayTest, TracksASimulatedRobotThroughARealServer) {
  const Drive drive(300);
  const ServerProcess server;
  const std::string csv = drive.folder / "out.csv";
  const auto figures =
      FiguresOf(drive.Replay({drive.initial_pose, "--server", server.address(), "--output", csv,
                              "--reference", drive.reference, "--json"}));

  const std::vector<CsvRow> rows = ParseCsv(Slurp(csv));
  ASSERT_EQ(rows.size(), 300);
  std::vector<double> errors_m;
  for (size_t i = 0; i < rows.size(); ++i) {
    errors_m.push_back(Distance(rows[i].pose, drive.truth[i]));
    EXPECT_EQ(rows[i].state, "tracking") << i;
  }
  std::ranges::sort(errors_m);
  EXPECT_LT(errors_m[150], 0.04);
  EXPECT_LT(errors_m.back(), 0.15);
  EXPECT_EQ(figures.at("compared"), 300);
  EXPECT_NEAR(figures.at("median_error_cm"), 50 * (errors_m[149] + errors_m[150]), 0.01);

  EXPECT_EQ(OutputOf(drive.Replay({drive.initial_pose, "--output", "-"})), Slurp(csv));
  EXPECT_EQ(OutputOf(Fleetloc({"session", "list", "--json", "--server", server.address()})),
            "{}\n");
}

TEST(ReplayTest, FindsTheRobotAndWritesTumAndAReport) {
  const Drive drive(60);
  const std::string tum = drive.folder / "out.tum";
  const std::string html = drive.folder / "out.html";
  EXPECT_THAT(
      OutputOf(drive.Replay({"--output", tum, "--report", html, "--reference", drive.reference})),
      HasSubstr("Median error"));
  EXPECT_LT(Distance(Must(formats::ReadTum(tum)).back().pose, drive.truth.back()), 0.1);
  EXPECT_THAT(Slurp(html), HasSubstr("<title>fleetloc replay"));
}

TEST(ReplayTest, EndsWithAVerdictForAPersonWithoutAReference) {
  Drive drive(100);
  EXPECT_THAT(OutputOf(drive.Replay({drive.initial_pose})), HasSubstr("\n\nVerdict: good."));
  for (const std::string& flag :
       {std::string("--json"), std::string("--output=-"), "--reference=" + drive.reference}) {
    EXPECT_THAT(OutputOf(drive.Replay({drive.initial_pose, flag})),
                testing::Not(HasSubstr("Verdict")));
  }

  for (size_t i = 30; i < drive.requests.size(); ++i) {
    std::ranges::fill(*drive.requests[i].mutable_update()->mutable_scans(0)->mutable_ranges_m(),
                      std::numeric_limits<float>::infinity());
  }
  drive.log = drive.WriteLog("blind.jsonl");
  EXPECT_THAT(OutputOf(drive.Replay({drive.initial_pose})),
              testing::AllOf(HasSubstr("Verdict: not localized"),
                             HasSubstr("Check that the lidar is running"),
                             testing::Not(HasSubstr("fitted badly"))));
}

TEST(ReplayTest, TheSeedDecidesTheOutput) {
  const Drive drive(20);
  const auto output = [&](const char* seed) {
    // A refined pose hardly depends on the particles.
    return OutputOf(drive.Replay({drive.initial_pose, "--seed", seed, "--set",
                                  "refinement.enabled=false", "--output", "-"}));
  };
  EXPECT_EQ(output("7"), output("7"));
  EXPECT_NE(output("7"), output("8"));
}

TEST(ReplayTest, ABadRecordKeepsItsRowAndCostsNoOther) {
  Drive drive(40);
  drive.requests[10].mutable_update()->mutable_scans(0)->set_angle_increment_rad(
      std::numeric_limits<double>::quiet_NaN());
  drive.requests[20].mutable_update()->mutable_odometry()->set_x_m(1e300);
  drive.log = drive.WriteLog("bad.jsonl");
  const Outcome outcome = drive.Replay({drive.initial_pose, "--output", "-"});

  const std::vector<CsvRow> rows = ParseCsv(OutputOf(outcome));
  ASSERT_EQ(rows.size(), 40);
  for (size_t i = 0; i < rows.size(); ++i) {
    EXPECT_NEAR(rows[i].stamp_s, drive.requests[i].update().stamp_s(), 1e-6);
    EXPECT_EQ(rows[i].state, i == 10 || i == 20 ? "odometry_only" : "tracking") << i;
    EXPECT_LT(Distance(rows[i].pose, drive.truth[i]), i == 20 ? 0.25 : 0.1) << i;
  }
  EXPECT_THAT(outcome.err, HasSubstr("scan 11"));
  EXPECT_THAT(outcome.err, HasSubstr("angle_increment_rad"));
}

TEST(ReplayTest, AnInterruptKeepsTheRowsSoFarAndLeavesNoSession) {
  const Drive drive(30);
  const ServerProcess server;
  // The log has no end.
  Process replay({"bash", "-c", R"(exec "$0" replay --server $1 --map "$2" --output - \
                                   --log <(while cat "$3"; do :; done))",
                  Program("fleetloc"), server.address(), drive.map, drive.log});
  replay.AwaitLine("tracking");
  replay.Signal(SIGINT);
  replay.Signal(SIGINT);
  const Outcome outcome = replay.Wait();
  EXPECT_THAT(outcome.err, HasSubstr("after " + std::to_string(ParseCsv(outcome.out).size()) +
                                     " scans: interrupted"));
  EXPECT_EQ(OutputOf(Fleetloc({"session", "list", "--json", "--server", server.address()})),
            "{}\n");
}

// The parameter turns refinement on or off. Without it, the pose depends on every random number.
class FlightRecordingTest : public testing::TestWithParam<std::string> {};

INSTANTIATE_TEST_SUITE_P(, FlightRecordingTest, testing::Values("true", "false"));

TEST_P(FlightRecordingTest, ReplaysExactly) {
  Drive drive(120);
  v1::RecordedRequest drill;
  drill.mutable_kidnap()->mutable_drill()->mutable_offset()->set_x_m(3);
  drive.requests.insert(drive.requests.begin() + 90, drill);
  v1::RecordedRequest tuning;
  tuning.mutable_set_options()->mutable_options()->mutable_scan()->set_max_beams(45);
  drive.requests.insert(drive.requests.begin() + 80, tuning);
  drive.log = drive.WriteLog("eventful.jsonl");
  const ServerProcess server;
  const std::string live =
      OutputOf(drive.Replay({"--server", server.address(), "--session", "r 1", "--seed", "5",
                             "--set", "refinement.enabled=" + GetParam(), "--output", "-"}));

  drive.log = drive.folder / "flight.jsonl";
  OutputOf(
      Fleetloc({"session", "record", "r 1", "--output", drive.log, "--server", server.address()}));
  const std::string replayed = OutputOf(drive.Replay({"--output", "-"}));
  EXPECT_GE(ParseCsv(replayed).size(), 50);
  EXPECT_THAT(live, testing::EndsWith(replayed.substr(replayed.find('\n'))));
}

}  // namespace
}  // namespace fleetloc::test
