#include "gmock/gmock.h"
#include "tests/dashboard/dashboard_process.h"

namespace fleetloc::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class DashboardMapsTest : public testing::Test {
 protected:
  // A map of one row.
  void Load(const std::string& greys, const std::string& placement) {
    folder_.Write("row.pgm", "P2 " + greys + "\n");
    const std::string yaml =
        folder_.Write("row.yaml",
                      "{image: row.pgm, movability: row.pgm, negate: 0, occupied_thresh: 0.65, "
                      "free_thresh: 0.196, " +
                          placement + "}");
    std::vector<std::string> arguments = {"map",        "load",     yaml,
                                          "--name=row", "--server", server_.address()};
    if (std::exchange(loaded_, true)) arguments.emplace_back("--new-version");
    const Outcome outcome = Fleetloc(arguments);
    ASSERT_EQ(outcome.exit_code, 0) << outcome;
  }

  web::MapPicture CompareFirstWithPresent() const {
    const char* request = R"({"before": {"map": "row", "version": 1}, "after": {"map": "row"}})";
    return FromJson<web::MapPicture>(dashboard_.Call("CompareMaps", request).body);
  }

  bool loaded_ = false;
  const TempFolder folder_;
  const ServerProcess server_;
  const DashboardProcess dashboard_{{"--server", server_.address()}};
};

TEST_F(DashboardMapsTest, ComparesVersionsWhoseCellsCoincide) {
  Load("4 1 255  0 0 254 254", "resolution: 0.5, origin: [0, 0, 0]");
  Load("6 1 255  254 254 0 254 0 254", "resolution: 0.5, origin: [-1, 0, 0]");
  web::MapPicture picture = CompareFirstWithPresent();
  EXPECT_THAT(picture.change_runs(), ElementsAre(4 * 2 + 1, 4 + 0, 4 + 2, 4 + 3, 4 + 0));
  EXPECT_THAT(picture.movability_runs(), ElementsAre(4 * 2 + 0, 4 + 3, 4 + 0, 4 + 3, 4 + 0));
  EXPECT_THAT(picture.map().grid().movability(), IsEmpty());

  Load("2 1 255  0 254", "resolution: 1, origin: [0, 0, 0]");
  picture = CompareFirstWithPresent();
  EXPECT_THAT(picture.runs(), ElementsAre(4 + 2, 4 + 1));
  EXPECT_THAT(picture.change_runs(), IsEmpty());
}

TEST_F(DashboardMapsTest, APageThatShowsAnOlderVersionChangesNothing) {
  Load("2 1 255  0 254", "resolution: 1, origin: [0, 0, 0]");
  Load("2 1 255  254 0", "resolution: 1, origin: [0, 0, 0]");
  for (const char* method : {"PublishMap", "RollBackMap"}) {
    EXPECT_EQ(dashboard_.Call(method, R"({"map": "row", "expected_version": 1})").error, "ABORTED");
  }
  EXPECT_EQ(dashboard_.Call("RollBackMap", R"({"map": "row", "expected_version": 2})").error, "");
  const auto history = FromJson<v1::GetMapHistoryResponse>(
      dashboard_.Call("GetMapHistory", R"({"map": "row"})").body);
  EXPECT_EQ(history.versions_size(), 3);
}

}  // namespace
}  // namespace fleetloc::test
