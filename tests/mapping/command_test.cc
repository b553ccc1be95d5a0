#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>

#include "client/formats/map/map_file.h"
#include "client/scenarios/messages.h"
#include "tests/bag_writer/bags.h"
#include "tests/bag_writer/office_run.h"
#include "tests/support/checks.h"
#include "tests/support/process.h"

namespace fleetloc::test {
namespace {

using testing::HasSubstr;

class MapUpdateTest : public testing::Test {
 protected:
  v1::Map Save(const sim::World& world, const std::string& name) {
    v1::Map map = sim::ToMap(sim::GridMapOf(world, 0.05, 0.07));
    Must(formats::WriteMap(map, folder_ / name));
    return map;
  }

  Outcome Update(const std::string& map, const std::string& output,
                 std::vector<std::string> flags = {}) {
    flags.insert(flags.begin(), {"map", "update", "--map", folder_ / map, "--log", bag_, "--output",
                                 folder_ / output});
    return Fleetloc(flags);
  }

  std::string Content(const std::string& name) {
    return Must(formats::ReadMap(folder_ / name)).map.SerializeAsString();
  }

  TempFolder folder_;
  OfficeRun run_{30};
  std::string bag_ = folder_.Write("run.mcap", McapFile(run_.messages));
};

TEST_F(MapUpdateTest, TakesOutWhatIsGoneAndThenChangesNothing) {
  sim::World before = run_.world;
  const Pose ahead = run_.start * Pose{3, 0, 0};
  before.racks.push_back(
      Rectangle({ahead.x_m, ahead.y_m - 0.4}, {ahead.x_m + 0.8, ahead.y_m + 0.4}));
  const std::string stale = Save(before, "stale.yaml").SerializeAsString();

  const Outcome outcome = Update("stale.yaml", "new.yaml");
  ASSERT_EQ(outcome.exit_code, 0) << outcome;
  EXPECT_THAT(outcome.out, HasSubstr("new.changes.png"));
  EXPECT_GT(std::filesystem::file_size(folder_ / "new.changes.png"), 0);
  EXPECT_TRUE(Content("stale.yaml") == stale);
  const auto walls = [](const v1::Map& map) { return std::ranges::count(map.grid().cells(), 100); };
  EXPECT_NEAR(walls(Must(formats::ReadMap(folder_ / "new.yaml")).map),
              walls(Save(run_.world, "true.yaml")), 10);

  EXPECT_THAT(Update("true.yaml", "same.yaml", {"--json"}).out,
              HasSubstr(R"("vanished_cells": 0)"));
  EXPECT_TRUE(Content("same.yaml") == Content("true.yaml"));
}

TEST_F(MapUpdateTest, NeverOverwritesItsInput) {
  const std::string content = Save(run_.world, "map.yaml").SerializeAsString();
  std::filesystem::create_symlink(folder_ / "map.yaml", folder_ / "link.yaml");
  for (const char* output : {"map.yaml", "map.yml", "link.yaml"}) {
    const Outcome outcome = Update("map.yaml", output);
    EXPECT_EQ(outcome.exit_code, 1);
    EXPECT_THAT(outcome.err, HasSubstr("would overwrite the input"));
  }
  EXPECT_TRUE(Content("map.yaml") == content);
}

TEST_F(MapUpdateTest, ABagOfAnotherFloorChangesNothingAndSaysSo) {
  Save(sim::Warehouse(), "map.yaml");
  const Outcome outcome = Update("map.yaml", "new.yaml");
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.err, HasSubstr("run.mcap does not localize on this map"));
  EXPECT_FALSE(std::filesystem::exists(folder_ / "new.yaml"));
}

TEST_F(MapUpdateTest, RefusesWhatCouldGiveNoSoundUpdate) {
  Save(run_.world, "map.yaml");
  EXPECT_THAT(Update("map.yaml", "new.yaml", {"--log", bag_}).err, HasSubstr("twice"));
  EXPECT_THAT(Update("map.yaml", "new.yaml", {"--set", "refinement.enabled=false"}).err,
              HasSubstr("refinement.enabled is false"));
  Must(formats::WriteMap(sim::ToMap(sim::ExactMapOf(run_.world)), folder_ / "plan.yaml"));
  EXPECT_THAT(Update("plan.yaml", "new.yaml").err, HasSubstr("has no grid"));
}

}  // namespace
}  // namespace fleetloc::test
