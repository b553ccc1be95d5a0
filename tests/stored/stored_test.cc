// What earlier releases wrote must go on opening. Add files for a new format; never change these.
//
// In both, a robot drove from (3, 3) to (4, 3) among the beacons of yard.yaml.

#include <sqlite3.h>

#include <cmath>

#include "client/sdk/client.h"
#include "tests/support/checks.h"
#include "tests/support/process.h"

namespace fleetloc::test {
namespace {

std::string Stored(const std::string& name) { return FLEETLOC_STORED_DIR "/" + name; }

TEST(StoredTest, AStoreOfTheFirstReleaseOpensWhole) {
  const TempFolder state;
  sqlite3* database = nullptr;
  sqlite3_open((state / "fleetloc.db").c_str(), &database);
  const std::string dump = Slurp(Stored("store-0.1.0.sql"));
  EXPECT_EQ(sqlite3_exec(database, dump.c_str(), nullptr, nullptr, nullptr), SQLITE_OK);
  sqlite3_close(database);
  const ServerProcess server({"--state", state.path()});
  const client::Client client = Must(client::Client::Connect({.address = server.address()}));

  const v1::OccupancyGrid grid = Must(client.GetMap("cell")).grid();
  EXPECT_EQ(grid.width(), 4);
  EXPECT_EQ(grid.origin().yaw_rad(), 0.25);
  EXPECT_EQ(grid.cells(), std::string("\x64\x64\x64\x64\x64\0\0\xFF\x64\x64\x64\x64", 12));

  EXPECT_EQ(Must(client.DescribeMap("cell")).version(), 1);
  v1::Map edited = Must(client.GetMap("cell"));
  edited.add_landmarks();
  EXPECT_EQ(Must(client.LoadMapVersion("cell", edited)).version(), 2);
  v1::GetMapRequest first;
  first.set_map("cell");
  first.set_version(1);
  EXPECT_EQ(Must(client.GetMapVersion(first)).grid().cells(), grid.cells());

  const v1::GetSessionResponse session = Must(client.GetSession("amr"));
  EXPECT_EQ(session.seed(), 7);
  EXPECT_EQ(session.options().particles().max_count(), 64);
  EXPECT_EQ(session.summary().sequence(), 5);

  // Its map was deleted, and lives on for its sake. Only the stored belief knows where odometry of
  // 1.5 m leads.
  v1::UpdateRequest update;
  update.set_session("amr");
  update.set_epoch(1);
  update.set_sequence(6);
  update.set_stamp_s(3);
  update.mutable_odometry()->set_x_m(1.5);
  const v1::Pose pose = Must(client.Update(update)).estimate().pose();
  EXPECT_LT(std::hypot(pose.x_m() - 4.5, pose.y_m() - 3), 0.1);
}

TEST(StoredTest, ARecordingOfTheFirstReleaseReplays) {
  const Outcome replay = Fleetloc({"replay", "--map", Stored("yard.yaml"), "--log",
                                   Stored("recording-0.1.0.jsonl"), "--output", "-"});
  ASSERT_EQ(replay.exit_code, 0) << replay;
  EXPECT_THAT(replay.out, testing::ContainsRegex(
                              "\n2.000000,(3\\.9|4\\.0)[0-9]*,(2\\.9|3\\.0)[0-9]*,[^,]*,tracking"));
}

}  // namespace
}  // namespace fleetloc::test
