#include <csignal>

#include "absl/strings/str_split.h"
#include "client/formats/map/map_file.h"
#include "tests/e2e/drive.h"
#include "tests/support/checks.h"

namespace fleetloc::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

std::string On(const ServerProcess& server, std::vector<std::string> arguments) {
  arguments.insert(arguments.end(), {"--server", server.address()});
  return OutputOf(Fleetloc(arguments));
}

TEST(MapCommandTest, CountsAMapsCells) {
  const TempFolder folder;
  folder.Write("my map.pgm", "P2 3 2 255  0 254 254  205 254 0\n");
  const std::string yaml =
      folder.Write("my map.yaml",
                   "{image: my map.pgm, resolution: 0.25, origin: [1, 2, 0], negate: 0,"
                   " occupied_thresh: 0.65, free_thresh: 0.196}");
  const auto figures = FiguresOf(Fleetloc({"map", "info", yaml, "--json"}));
  EXPECT_THAT(figures, testing::IsSupersetOf(std::map<std::string, double>{{"width", 3},
                                                                           {"height", 2},
                                                                           {"resolution", 0.25},
                                                                           {"occupied", 2},
                                                                           {"free", 3},
                                                                           {"unknown", 1}}));
}

TEST(MapCommandTest, AMapLargerThanOneMessageComesBackTheSame) {
  v1::Map map;
  v1::OccupancyGrid& grid = *map.mutable_grid();
  grid.set_width(2100);
  grid.set_height(2100);
  grid.set_resolution_m(0.05);
  grid.mutable_cells()->assign(2100 * 2100, 0);
  for (size_t i = 0; i < grid.cells().size(); i += 997) (*grid.mutable_cells())[i] = 100;
  const TempFolder folder;
  Must(formats::WriteMap(map, folder / "big.yaml"));
  const ServerProcess server;

  On(server, {"map", "load", folder / "big.yaml", "--name", "Halle Süd"});
  EXPECT_THAT(On(server, {"map", "list"}), HasSubstr("Halle Süd  2100 x 2100 at 0.05 m"));
  On(server, {"map", "save", "Halle Süd", "--output", folder / "copy.yaml"});
  EXPECT_TRUE(Slurp(folder / "copy.pgm") == Slurp(folder / "big.pgm"));
  On(server, {"map", "delete", "Halle Süd"});
  EXPECT_THAT(On(server, {"map", "list"}), Not(HasSubstr("Halle")));
}

TEST(SessionCommandTest, TakesASessionThroughItsLife) {
  Drive drive(10);
  const ServerProcess server;
  On(server, {"map", "load", drive.map, "--name", "office"});
  drive.map = "office";
  OutputOf(drive.Replay({drive.initial_pose, "--server", server.address(), "--session", "r1",
                         "--set", "scan.max_beams=77"}));
  EXPECT_THAT(On(server, {"session", "list"}), ContainsRegex("r1 +office +tracking"));
  EXPECT_THAT(On(server, {"session", "watch", "--count", "1"}), ContainsRegex("r1 +office"));

  Process watcher({Program("fleetloc"), "session", "watch", "r1", "--server", server.address()});
  watcher.AwaitLine("tracking");
  On(server, {"session", "kidnap", "r1"});
  watcher.AwaitLine("searching");
  watcher.Signal(SIGINT);
  OutputOf(watcher.Wait());

  On(server, {"session", "tune", "r1", "--set", "motion.model=omnidirectional"});
  On(server, {"session", "reset", "r1", "--initial-pose", "3,7,-0.5"});
  EXPECT_THAT(On(server, {"session", "inspect", "r1"}),
              AllOf(ContainsRegex("Map +office"), ContainsRegex("Pose +(2\\.9|3\\.0)"),
                    HasSubstr("scan.max_beams=77"), HasSubstr("motion.model=omnidirectional")));
  On(server, {"session", "kidnap", "r1", "--drill=2,0,0"});
  EXPECT_THAT(On(server, {"session", "inspect", "r1"}), ContainsRegex("Pose +(4\\.9|5\\.0)"));

  On(server, {"session", "delete", "r1"});
  EXPECT_THAT(On(server, {"session", "list"}), Not(HasSubstr("r1")));
}

TEST(SessionCommandTest, ARobotsTokenReplaysOverTlsOnceItsMapIsLoaded) {
  const Drive drive(5);
  const std::string credentials = drive.folder / "credentials";
  const std::string tokens = OutputOf(Process({Program("fleetloc-server"), "credentials", "create",
                                               credentials, "--robot", "r1", "--operator", "ops"})
                                          .Wait());
  for (const absl::string_view line : absl::StrSplit(tokens, '\n', absl::SkipEmpty())) {
    const std::vector<std::string> words = absl::StrSplit(line, ' ', absl::SkipEmpty());
    drive.folder.Write(words.back(), "\uFEFF" + words.front() + "\r\n");
  }
  const ServerProcess server({"--credentials", credentials});
  const std::string certificate = credentials + "/server.crt";
  const std::vector<std::string> as_robot = {"--server",     server.address(),     //
                                             "--ca-file",    certificate,          //
                                             "--token-file", drive.folder / "r1",  //
                                             "--session",    "r1"};

  EXPECT_THAT(drive.Replay({"--server", server.address()}).err, HasSubstr("--ca-file"));
  EXPECT_THAT(drive.Replay({"--server", server.address(), "--ca-file", certificate}).err,
              HasSubstr("--token-file"));
  EXPECT_THAT(drive.Replay(as_robot).err, HasSubstr("map load"));
  On(server, {"map", "load", drive.map, "--name", "office", "--ca-file", certificate,
              "--token-file", drive.folder / "ops"});
  EXPECT_THAT(OutputOf(drive.Replay(as_robot)), ContainsRegex("Scans +5"));
}

TEST(OptionsCommandTest, LaterSourcesWinAndTheOutputReadsBack) {
  const TempFolder folder;
  const std::string amcl = folder.Write(
      "amcl.yaml", "amcl: {ros__parameters: {max_beams: 31, min_particles: 32, alpha1: 0.33}}");
  const std::string config =
      folder.Write("config.yaml", "{scan: {max_beams: 41}, particles.min_count: 42}");
  const std::string effective = OutputOf(Fleetloc(
      {"options", "--set", "scan.max_beams=51", "--config", config, "--amcl-params", amcl}));
  EXPECT_THAT(effective,
              AllOf(HasSubstr("\nscan.max_beams: 51\n"), HasSubstr("\nparticles.min_count: 42\n"),
                    HasSubstr("\nmotion.rotation_from_rotation: 0.33\n")));

  const std::string saved = folder.Write("saved.yaml", effective);
  EXPECT_EQ(OutputOf(Fleetloc({"options", "--config", saved})), effective);
  EXPECT_THAT(OutputOf(Fleetloc({"options", "--config", saved, "--format", "nav2"})),
              HasSubstr("max_beams: 51"));
}

TEST(OptionsCommandTest, TheDocsTableIsCurrent) {
  const std::string table = OutputOf(Fleetloc({"options", "--format", "markdown"}));
  EXPECT_TRUE(Slurp(FLEETLOC_SOURCE_DIR "/docs/options.md").ends_with(table))
      << "replace the table in docs/options.md with `fleetloc options --format markdown`";
}

// Returns how many commands it checked.
int ExpectExamplesInHelp(std::vector<std::string> command) {
  command.emplace_back("--help");
  const std::string help = OutputOf(Fleetloc(command));
  EXPECT_THAT(help, ContainsRegex("Example:\n.*fleetloc"));
  int checked = 1;
  bool listing = false;
  for (const absl::string_view line : absl::StrSplit(help, '\n')) {
    listing = line == "Subcommands:" || (listing && !line.empty());
    if (!listing || line[0] != ' ' || line[2] == ' ') continue;
    command.back() = std::string(line.substr(2, line.find(' ', 2) - 2));
    checked += ExpectExamplesInHelp(command);
  }
  return checked;
}

TEST(HelpTest, EveryCommandHasAnExample) { EXPECT_GE(ExpectExamplesInHelp({}), 19); }

TEST(PythonTest, AGeneratedClientDrivesAllFiveCalls) {
  const TempFolder bindings;
  const std::string proto = FLEETLOC_SOURCE_DIR "/proto";
  std::vector<std::string> generate = {FLEETLOC_PROTOC, "-I" + proto,
                                       "--python_out=" + bindings.path().string(),
                                       "--grpc_out=" + bindings.path().string(),
                                       "--plugin=protoc-gen-grpc=/usr/bin/grpc_python_plugin"};
  for (const auto& file : std::filesystem::directory_iterator(proto + "/fleetloc/v1")) {
    generate.push_back(file.path());
  }
  OutputOf(Process(generate).Wait());

  const ServerProcess server;
  const std::string script = FLEETLOC_SOURCE_DIR "/examples/python/client.py";
  EXPECT_THAT(OutputOf(Process({"env", "PYTHONPATH=" + bindings.path().string(), "/usr/bin/python3",
                                script, server.address()})
                           .Wait()),
              AllOf(HasSubstr("640 occupied cells"), HasSubstr("driven: STATE_TRACKING"),
                    HasSubstr("particles: STATE_TRACKING")));
}

}  // namespace
}  // namespace fleetloc::test
