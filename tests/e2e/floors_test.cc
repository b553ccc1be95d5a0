#include <filesystem>

#include "absl/strings/str_split.h"
#include "client/formats/map/map_file.h"
#include "client/scenarios/messages.h"
#include "client/sim/worlds.h"
#include "tests/e2e/drive.h"
#include "tests/support/checks.h"

namespace fleetloc::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::EndsWith;
using testing::HasSubstr;

std::string WriteWarehouse(const Drive& drive, const std::string& name) {
  const std::filesystem::path path = drive.folder / name;
  std::filesystem::create_directories(path.parent_path());
  Must(formats::WriteMap(sim::ToMap(sim::GridMapOf(sim::Warehouse())), path));
  return path;
}

TEST(FloorsReplayTest, NamesTheMapThatTheRobotIsOn) {
  const Drive drive(60);
  const ServerProcess server;
  const std::string csv = drive.folder / "out.csv";
  const std::vector<std::string> embedded = {"replay",
                                             "--map",
                                             WriteWarehouse(drive, "cellar.yaml"),
                                             "--map",
                                             drive.map,
                                             "--log",
                                             drive.log,
                                             "--output",
                                             csv,
                                             "--report",
                                             drive.folder / "out.html",
                                             "--json"};
  std::vector<std::string> served = embedded;
  served.push_back("--server=" + server.address());

  for (const std::vector<std::string>& arguments : {embedded, served}) {
    const auto figures = FiguresOf(Fleetloc(arguments));
    EXPECT_GT(figures.at("map_2_percent"), 90);
    EXPECT_GT(figures.at("tracking_percent"), 80);
    const std::string text = Slurp(csv);
    EXPECT_LT(Distance(ParseCsv(text).back().pose, drive.truth.back()), 0.1);
    const std::vector<std::string> lines = absl::StrSplit(text, '\n');
    for (const std::string& line : lines) {
      EXPECT_TRUE(!line.contains("tracking") || line.ends_with(",office")) << line;
    }
  }
}

TEST(FloorsReplayTest, RefusesTwoMapsOfOneName) {
  const Drive drive(2);
  const Outcome outcome = drive.Replay({"--map", WriteWarehouse(drive, "annex/office.yaml")});
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.err, HasSubstr("would both be called 'office'"));
}

TEST(FloorsSessionTest, KeepsItsFloorsThroughAResetAndARecording) {
  Drive drive(60);
  const ServerProcess server;
  const auto on_server = [&](std::vector<std::string> arguments) {
    arguments.push_back("--server=" + server.address());
    return OutputOf(Fleetloc(arguments));
  };
  const std::string cellar = WriteWarehouse(drive, "cellar.yaml");
  on_server({"map", "load", cellar, "--name=cellar"});
  on_server({"map", "load", drive.map, "--name=office"});
  const std::string live = on_server(
      {"replay", "--map=cellar", "--map=office", "--log", drive.log, "--session=r", "--output=-"});
  EXPECT_THAT(on_server({"session", "list"}), ContainsRegex("r +office +tracking"));
  EXPECT_THAT(on_server({"session", "inspect", "r"}),
              AllOf(ContainsRegex("Floors +cellar, office"), HasSubstr(" on office with 100 %")));

  const std::string flight = drive.folder / "flight.jsonl";
  on_server({"session", "record", "r", "--output", flight});
  const std::string replayed = OutputOf(
      Fleetloc({"replay", "--map", cellar, "--map", drive.map, "--log", flight, "--output=-"}));
  EXPECT_GE(ParseCsv(replayed).size(), 30);
  EXPECT_THAT(live, EndsWith(replayed.substr(replayed.find('\n'))));

  EXPECT_THAT(on_server({"session", "reset", "r"}), HasSubstr("on map cellar or office with"));
  EXPECT_THAT(on_server({"session", "reset", "r", "--map=office"}),
              HasSubstr("on map office with"));
  EXPECT_THAT(on_server({"session", "reset", "r", "--map=office", "--map=cellar"}),
              HasSubstr("on map office or cellar with"));
}

}  // namespace
}  // namespace fleetloc::test
