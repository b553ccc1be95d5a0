#include <filesystem>

#include "absl/strings/str_cat.h"
#include "client/formats/map/map_file.h"
#include "client/sdk/session.h"
#include "core/geometry/polygon.h"
#include "proto/convert.h"
#include "proto/digest.h"
#include "tests/e2e/drive.h"
#include "tests/support/checks.h"

namespace fleetloc::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class MapVersionsTest : public testing::Test {
 protected:
  Outcome Try(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), "map");
    arguments.insert(arguments.end(), {"--server", server_.address()});
    return Fleetloc(arguments);
  }

  std::string Map(const std::vector<std::string>& arguments) const {
    return OutputOf(Try(arguments));
  }

  std::string Refusal(const std::vector<std::string>& arguments) const {
    const Outcome outcome = Try(arguments);
    EXPECT_NE(outcome.exit_code, 0) << outcome;
    return outcome.err;
  }

  std::string FileOf(const v1::Map& map) {
    const std::string path = NewPath();
    Must(formats::WriteMap(map, path));
    return path;
  }

  v1::Map Saved(std::vector<std::string> flags = {}) {
    const std::string path = NewPath();
    flags.insert(flags.begin(), {"save", "site", "--output", path});
    Map(flags);
    return Must(formats::ReadMap(path)).map;
  }

  std::string NewPath() { return folder_ / absl::StrCat("map", ++file_count_, ".yaml"); }

  const ServerProcess server_;
  const TempFolder folder_;
  int file_count_ = 0;
};

// Each `variant` has other walls and another movability.
v1::Map StripedMap(uint32_t side, int variant) {
  v1::Map map;
  v1::OccupancyGrid& grid = *map.mutable_grid();
  grid.set_width(side);
  grid.set_height(side);
  grid.set_resolution_m(0.05);
  *grid.mutable_origin() = ToProto(Pose{-0.1 - 0.2, 1.0 / 3, 0.1});
  for (size_t i = 0; i < size_t{side} * side; ++i) {
    grid.mutable_cells()->push_back(i % (97 + variant) == 0 ? 100 : 0);
    grid.mutable_movability()->push_back(static_cast<char>((i / 7 + variant) % 101));
  }
  *map.add_movable_areas() = ToProto(Rectangle({1, 1}, {2, 2.1}));
  *map.add_fixed_areas() = ToProto(Rectangle({0, 0}, {0.5, 1}));
  return map;
}

TEST_F(MapVersionsTest, LayersLargerThanOneMessageComeBackWithTheSameDigest) {
  const v1::Map map = StripedMap(2100, 0);
  EXPECT_THAT(Map({"load", FileOf(map), "--name", "site"}), HasSubstr(MapDigest(map)));
  EXPECT_EQ(MapDigest(Saved()), MapDigest(map));
}

TEST_F(MapVersionsTest, UploadsVersionsAndWalksBackThroughThem) {
  const std::vector<v1::Map> maps = {StripedMap(60, 0), StripedMap(60, 1), StripedMap(70, 2)};
  Map({"load", FileOf(maps[0]), "--name", "site"});
  EXPECT_THAT(Refusal({"load", FileOf(maps[1]), "--name", "site"}), HasSubstr("--new-version"));
  for (const int i : {1, 2}) Map({"load", FileOf(maps[i]), "--name", "site", "--new-version"});
  EXPECT_THAT(Map({"list"}), ContainsRegex(" 3 +" + MapDigest(maps[2])));
  EXPECT_EQ(MapDigest(Saved({"--version", "2"})), MapDigest(maps[1]));

  EXPECT_EQ(Map({"rollback", "site"}), "Version 4 of site has the content of version 2.\n");
  EXPECT_EQ(Map({"rollback", "site"}), "Version 5 of site has the content of version 1.\n");
  EXPECT_THAT(Map({"rollback", "site", "--version", "1"}), HasSubstr("Nothing to roll back"));
  EXPECT_THAT(Refusal({"rollback", "site", "--version", "3", "--if-version", "4"}), HasSubstr("5"));
  EXPECT_THAT(Refusal({"rollback", "site", "--version", "77"}), HasSubstr("77"));
  EXPECT_EQ(MapDigest(Saved()), MapDigest(maps[0]));
  EXPECT_THAT(Map({"rollback", "site", "--version", "3", "--json"}),
              HasSubstr(R"("restored_version":3)"));
  EXPECT_THAT(Map({"history", "site"}),
              AllOf(ContainsRegex("\n2 +20[0-9T:-]+Z +uploaded[ -]+" + MapDigest(maps[1])),
                    ContainsRegex("\n6 +[^ ]+ +back to 3[ -]+" + MapDigest(maps[2]) + "\n$")));
}

TEST_F(MapVersionsTest, NamesTheCauseOfEachRefusalAndReplacesNoFile) {
  Map({"load", FileOf(StripedMap(60, 0)), "--name", "site"});
  for (const char* area : {"1,2,3", "1,2", "1,2,3,x", "1;2;3;4", "1,2,3,inf"}) {
    EXPECT_THAT(Refusal({"publish", "site", "--area", area}), HasSubstr("X,Y,X,Y")) << area;
  }
  EXPECT_THAT(Refusal({"publish", "site", "--area", "-1,2,-1,5"}), HasSubstr("no inside"));
  EXPECT_THAT(Refusal({"rollback", "site", "--version", "0"}), HasSubstr("--version"));
  for (const char* command : {"changes", "publish", "history", "rollback"}) {
    EXPECT_THAT(Refusal({command, "elsewhere"}), HasSubstr("elsewhere")) << command;
  }

  const std::string original = folder_.Write("new.movability.png", "the only original");
  const auto is_kept = HasSubstr("new.movability.png exists");
  EXPECT_THAT(Refusal({"save", "site", "--output", folder_ / "new.yaml"}), is_kept);
  EXPECT_THAT(Refusal({"changes", "site", "--output", folder_ / "new.yaml"}), is_kept);
  EXPECT_THAT(Refusal({"changes", "site", "--picture", original}), is_kept);
  EXPECT_EQ(Slurp(original), "the only original");
  EXPECT_FALSE(std::filesystem::exists(folder_ / "new.pgm"));

  EXPECT_THAT(Map({"changes", "site"}), HasSubstr("no change to version 1"));
  EXPECT_EQ(Map({"publish", "site"}), "Nothing to publish: site stays at version 1.\n");
  const std::string plan =
      folder_.Write("plan.yaml", "floor_plan: {boundary: [[0, 0], [5, 0], [5, 5]]}");
  Map({"load", plan, "--name", "plan"});
  EXPECT_THAT(Refusal({"publish", "plan"}), HasSubstr("no grid"));
}

char& CellAt(v1::Map& map, const Point& in_map) {
  v1::OccupancyGrid& grid = *map.mutable_grid();
  const Point in_grid = Inverse(FromProto(grid.origin())) * in_map;
  const auto index = [&](double m) { return static_cast<size_t>(m / grid.resolution_m()); };
  return grid.mutable_cells()->at(index(in_grid.y_m) * grid.width() + index(in_grid.x_m));
}

TEST_F(MapVersionsTest, ARecordingIsReplayedOnTheVersionsThatTheRobotHad) {
  Drive drive(60);
  Map({"load", drive.map, "--name", "site"});
  v1::Map moved = drive.content;
  moved.mutable_grid()->mutable_origin()->set_x_m(moved.grid().origin().x_m() + 0.002);
  v1::ResetRequest reset;
  reset.set_session("a");
  reset.set_map("site");
  *reset.mutable_gaussian()->mutable_mean() = ToProto(drive.truth.front());
  client::Session session = Must(
      client::Session::Start(Must(client::Client::Connect({.address = server_.address()})), reset));
  std::vector<Pose> live;
  for (v1::RecordedRequest& request : drive.requests) {
    if (live.size() == 30) Map({"load", FileOf(moved), "--name", "site", "--new-version"});
    live.push_back(FromProto(Must(session.Update(*request.mutable_update())).estimate().pose()));
  }
  drive.log = drive.folder / "flight.jsonl";
  OutputOf(
      Fleetloc({"session", "record", "a", "--output", drive.log, "--server", server_.address()}));

  const Outcome on_file = drive.Replay({"--output", "-"});
  EXPECT_THAT(on_file.err, HasSubstr("got a new version"));
  EXPECT_GT(Distance(ParseCsv(OutputOf(on_file)).back().pose, live.back()), 0.001);
  drive.map = "site";
  const std::string csv = OutputOf(drive.Replay({"--output", "-", "--server", server_.address()}));
  EXPECT_THAT(csv, testing::EndsWith(",site\n"));
  const std::vector<CsvRow> replayed = ParseCsv(csv);
  ASSERT_EQ(replayed.size(), live.size());
  for (size_t i = 0; i < live.size(); ++i)
    ASSERT_LT(Distance(replayed[i].pose, live[i]), 0.0002) << i;
}

TEST_F(MapVersionsTest, PublishesOneListedPlaceAndThenTheRest) {
  // The map has two boxes that are gone, where the robots drive.
  Drive drive(400);
  const Point boxes[] = {drive.truth[100].position(), drive.truth[250].position()};
  ASSERT_GT(Distance(boxes[0], boxes[1]), 4);
  v1::Map stale = drive.content;
  for (const int box : {0, 1}) {
    const int reach = 5 - 2 * box;
    for (int x = -reach; x <= reach; ++x) {
      for (int y = -reach; y <= reach; ++y) {
        CellAt(stale, {boxes[box].x_m + 0.04 * x, boxes[box].y_m + 0.04 * y}) = 100;
      }
    }
  }
  Map({"load", FileOf(stale), "--name", "site"});
  drive.map = "site";
  for (const char* robot : {"a", "b", "c"}) {
    OutputOf(drive.Replay({drive.initial_pose, "--server", server_.address(), "--session", robot}));
  }
  ASSERT_TRUE(Eventually([&] {
    v1::Map proposed = Saved({"--proposed"});
    return CellAt(proposed, boxes[0]) == 0 && CellAt(proposed, boxes[1]) == 0;
  }));

  const std::string changes = Map({"changes", "site", "--picture", folder_ / "changes.png",
                                   "--output", folder_ / "proposed.yaml"});
  EXPECT_THAT(changes, ContainsRegex("Vanished +[1-9][0-9]+ cells"));
  EXPECT_THAT(Slurp(folder_ / "changes.png"), testing::StartsWith("\x89PNG"));
  v1::Map map = Must(formats::ReadMap(folder_ / "proposed.yaml")).map;
  EXPECT_EQ(CellAt(map, boxes[0]), 0);

  const std::string places = changes.substr(changes.find("VANISHED\n") + 9);
  const std::string largest = places.substr(0, places.find(' '));
  EXPECT_THAT(Map({"publish", "site", "--area", largest}),
              HasSubstr("Published version 2 of site"));
  map = Saved();
  EXPECT_EQ(CellAt(map, boxes[0]), 0);
  EXPECT_EQ(CellAt(map, boxes[1]), 100);
  EXPECT_THAT(Map({"changes", "site"}), Not(HasSubstr(largest)));

  const auto [x_m, y_m] = boxes[1];
  Map({"publish", "site", "--area=-90,-90,-80,-80",
       absl::StrCat("--area=", x_m - 2, ",", y_m - 1, ",", x_m + 2, ",", y_m - 1, ",", x_m, ",",
                    y_m + 2)});
  map = Saved();
  EXPECT_EQ(CellAt(map, boxes[1]), 0);
  EXPECT_THAT(Map({"history", "site"}), ContainsRegex("\n3 +[^ ]+ +published +- +[0-9]+ +[1-9]"));
}

}  // namespace
}  // namespace fleetloc::test
