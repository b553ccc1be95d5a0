#include "tests/e2e/drive.h"
#include "tests/support/checks.h"

namespace fleetloc::test {
namespace {

constexpr int kFailed = 1;
constexpr int kMisused = 2;

MATCHER_P2(ExitsWith, code, text, "") {
  return arg.exit_code == code && arg.out.empty() && absl::StrContains(arg.err, text);
}

TEST(BadInputTest, WrongArgumentsAreNamed) {
  const Drive drive(2);
  EXPECT_THAT(Fleetloc({}), ExitsWith(kMisused, "replay"));
  EXPECT_THAT(Fleetloc({"session"}), ExitsWith(kMisused, "kidnap"));
  EXPECT_THAT(Fleetloc({"reply"}), ExitsWith(kMisused, "unknown argument 'reply'"));
  EXPECT_THAT(Fleetloc({"replay", "--mpa", "a", "--log", "b"}), ExitsWith(kMisused, "'--mpa'"));
  EXPECT_THAT(Fleetloc({"replay", "--map", drive.map}), ExitsWith(kMisused, "--log"));
  for (const char* pose : {"1,2", "1,2,3,4", "1,nan,0", "1;2;3", "1,2,90deg"}) {
    EXPECT_THAT(drive.Replay({"--initial-pose", pose}), ExitsWith(kMisused, "X,Y,YAW"));
  }
  for (const char* mount : {"0,0,0,0,0,0", "laser=1,2,3", "laser=200,0,0,0,0,0"}) {
    EXPECT_THAT(drive.Replay({"--mount", mount}), ExitsWith(kMisused, "FRAME=X,Y,Z"));
  }
  EXPECT_THAT(drive.Replay({"--height-band", "2,1"}), ExitsWith(kMisused, "MIN below MAX"));
  EXPECT_THAT(drive.Replay({"--seed=-1"}), ExitsWith(kMisused, "--seed"));
  EXPECT_THAT(Fleetloc({"load", "--rate", "nan"}), ExitsWith(kMisused, "--rate"));
  EXPECT_THAT(drive.Replay({"--set", "scan.max_beam=9"}), ExitsWith(kFailed, "scan.max_beams?"));
  EXPECT_THAT(drive.Replay({"--set", "scan.max_beams"}), ExitsWith(kFailed, "OPTION=VALUE"));
  EXPECT_THAT(drive.Replay({"--set", "scan.z_hit=-1"}), ExitsWith(kFailed, "scan.z_hit is '-1'"));
  EXPECT_THAT(drive.Replay({"--initial-pose=500,0,0"}), ExitsWith(kFailed, "map"));
  EXPECT_THAT(drive.Replay({"--server", "localhost"}), ExitsWith(kFailed, "HOST:PORT"));
}

TEST(BadInputTest, WrongFilesAreNamedAndEarlierResultsSurvive) {
  Drive drive(2);
  const std::string earlier = drive.folder.Write("earlier.csv", "precious");
  const std::string missing = drive.folder / "missing.yaml";
  const std::string garbage = drive.folder.Write("garbage.txt", "\x01\x02: [}\n");
  for (const std::string& bad : {missing, garbage}) {
    for (const char* flag : {"--reference", "--config", "--amcl-params"}) {
      EXPECT_THAT(drive.Replay({flag, bad, "--output", earlier}), ExitsWith(kFailed, bad)) << flag;
    }
    EXPECT_THAT(Fleetloc({"replay", "--map", bad, "--log", drive.log, "--output", earlier}),
                ExitsWith(kFailed, bad));
    EXPECT_THAT(Fleetloc({"replay", "--map", drive.map, "--log", bad, "--output", earlier}),
                ExitsWith(kFailed, bad));
  }
  EXPECT_EQ(Slurp(earlier), "precious");

  const std::string other_clock = drive.folder.Write("late.tum", "1e9 0 0 0 0 0 0 1\n");
  EXPECT_THAT(drive.Replay({"--reference", other_clock}), ExitsWith(kFailed, "no stamp"));
}

TEST(BadInputTest, AnInputIsNeverOverwritten) {
  const Drive drive(2);
  const std::string before = Slurp(drive.reference) + Slurp(drive.map) + Slurp(drive.log);
  EXPECT_THAT(drive.Replay({"--reference", drive.reference, "--output", drive.reference}),
              ExitsWith(kFailed, "is an input"));
  EXPECT_THAT(drive.Replay({"--output", drive.log}), ExitsWith(kFailed, "is an input"));
  EXPECT_THAT(drive.Replay({"--output", drive.map}), ExitsWith(kFailed, ".csv or .tum"));
  EXPECT_THAT(drive.Replay({"--report", drive.map}), ExitsWith(kFailed, ".html"));
  EXPECT_THAT(drive.Replay({"--output", drive.folder / "no/out.csv"}),
              ExitsWith(kFailed, "folder"));
  EXPECT_EQ(Slurp(drive.reference) + Slurp(drive.map) + Slurp(drive.log), before);
}

TEST(BadInputTest, AServerRefusesAndStaysAsItWas) {
  const Drive drive(5);
  ServerProcess server;
  const auto on_server = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.end(), {"--server", server.address()});
    return Fleetloc(arguments);
  };
  OutputOf(drive.Replay({"--server", server.address(), "--session", "r1"}));
  const std::vector<std::string> show = {"session", "watch", "r1", "--count", "1", "--json"};
  const std::string before = OutputOf(on_server(show));

  for (const char* verb : {"inspect", "watch", "reset", "kidnap", "delete"}) {
    EXPECT_THAT(on_server({"session", verb, "ghost"}), ExitsWith(kFailed, "'ghost'")) << verb;
  }
  EXPECT_THAT(on_server({"map", "delete", "moon"}), ExitsWith(kFailed, "'moon'"));
  EXPECT_THAT(on_server({"session", "reset", "r1", "--map", "moon"}), ExitsWith(kFailed, "'moon'"));
  EXPECT_THAT(on_server({"session", "reset", "r1", "--initial-pose=1e30,0,0"}),
              ExitsWith(kFailed, "1e+30"));
  EXPECT_THAT(on_server({"session", "kidnap", "r1", "--region=900,900,901,901"}),
              ExitsWith(kFailed, "region"));
  EXPECT_EQ(OutputOf(on_server(show)), before);

  server.Kill();
  EXPECT_THAT(on_server({"map", "list"}), ExitsWith(kFailed, server.address()));
}

}  // namespace
}  // namespace fleetloc::test
