#include "client/scenarios/messages.h"
#include "client/sim/worlds.h"
#include "proto/digest.h"
#include "tests/server_fleet/test_fleet.h"

namespace fleetloc::server {
namespace {

using absl::StatusCode;
using test::FailsWith;
using test::Must;
using Patch = v1::GetMapChangesResponse::Patch;

TEST(MapCatalogTest, TheDigestIsOfTheContentHoweverItIsSplit) {
  TestFleet fleet;
  v1::LoadMapRequest first;
  first.set_name("split");
  v1::OccupancyGrid& grid = *first.mutable_map()->mutable_grid();
  grid.set_width(3);
  grid.set_height(2);
  grid.set_resolution_m(1);
  v1::Map whole = first.map();
  whole.mutable_grid()->set_cells(std::string("\0\0\0dd\x07", 6));
  grid.set_cells(whole.grid().cells().substr(0, 2));
  v1::LoadMapRequest rest;
  rest.set_more_cells(whole.grid().cells().substr(2));

  MapUpload upload(fleet.resources());
  Must(upload.Add(first));
  EXPECT_THAT(fleet.maps().Load(upload).status(),
              FailsWith(StatusCode::kInvalidArgument, "2 bytes; a grid of 3 by 2 must have 6"));
  Must(upload.Add(rest));
  const v1::MapInfo info = Must(fleet.maps().Load(upload));
  EXPECT_EQ(info.digest(), MapDigest(whole));
  EXPECT_EQ(std::tuple(info.free_cells(), info.occupied_cells(), info.unknown_cells()),
            std::tuple(3, 2, 1));
  EXPECT_EQ(Must(fleet.Download(info.digest())).DebugString(), whole.DebugString());
  EXPECT_FALSE(upload.Add(rest).ok());
}

TEST(MapCatalogTest, SidesWhoseProductOverflowsAreOverTheLimit) {
  v1::Map map;
  map.mutable_grid()->set_width(4'000'000'000);
  map.mutable_grid()->set_height(4'000'000'000);
  EXPECT_THAT(TestFleet().Load("vast", map).status(),
              FailsWith(StatusCode::kResourceExhausted, "--max-map-cells"));
}

TEST(MapCatalogTest, ANameKeepsItsContent) {
  TestFleet fleet;
  Must(fleet.Load("a", test::BeaconMap(1)));
  EXPECT_TRUE(fleet.Load("a", test::BeaconMap(1)).ok());
  EXPECT_TRUE(absl::IsAlreadyExists(fleet.Load("a", test::BeaconMap(2)).status()));
  EXPECT_THAT(fleet.Load("b", {}).status(), FailsWith(StatusCode::kInvalidArgument, "empty"));
  EXPECT_THAT(Must(fleet.maps().List()), testing::SizeIs(1));
  EXPECT_EQ(Must(fleet.maps().Describe("a")).digest(), MapDigest(test::BeaconMap(1)));
}

TEST(MapCatalogTest, ADeletedMapIsErasedThoughAnotherNameKeepsItInMemory) {
  TestFleet fleet;
  Must(fleet.Load("a", test::BeaconMap(1)));
  Must(fleet.Load("b", test::BeaconMap(1)));
  Must(fleet.DeleteMap("a"));
  Must(fleet.upkeep().EraseUnusedMaps());
  EXPECT_THAT(Must(fleet.resources().store->List(Table::kRetiredMaps)), testing::IsEmpty());
  EXPECT_EQ(MapDigest(Must(fleet.Download("b"))), MapDigest(test::BeaconMap(1)));
}

// Six robots pass the first rooms of an office that may not be as it was mapped.
v1::GetMapChangesResponse ChangesSeen(const sim::World& mapped, const sim::World& real,
                                      double crowd_share) {
  TestFleet fleet;
  Must(fleet.Load(test::kOffice, sim::ToMap(sim::GridMapOf(mapped, 0.05, 0.1))));
  for (int number = 0; number < 6; ++number) {
    test::OfficeRobot robot("r", /*number=*/0, real);
    robot.body().SetCrowd(crowd_share);
    for (int wait = 0; wait < 17 * number; ++wait) robot.body().Observe();
    fleet.Start(robot);
    fleet.Drive(robot, 80);
  }
  return Must(fleet.maps().Changes(test::kOffice));
}

TEST(MapChangesTest, ShowsARackThatCameOrWentAndNoPeople) {
  const sim::World plain = sim::Office();
  sim::World with_rack = plain;
  const Point corner = sim::PoseOnTour(plain, 1.5) * Point{0, 0.4};
  with_rack.racks.push_back(Rectangle(corner, {corner.x_m + 1, corner.y_m + 0.3}));
  const auto only_at_the_rack = [&](Patch::Kind kind) {
    return testing::AllOf(
        testing::SizeIs(testing::Ge(2)), testing::Each(testing::Truly([=](const Patch& patch) {
          return patch.kind() == kind && Distance({patch.x_m(), patch.y_m()}, corner) < 1.4;
        })));
  };
  EXPECT_THAT(ChangesSeen(plain, with_rack, 0).patches(), only_at_the_rack(Patch::KIND_APPEARED));
  EXPECT_THAT(ChangesSeen(with_rack, plain, 0).patches(), only_at_the_rack(Patch::KIND_VANISHED));
  EXPECT_THAT(ChangesSeen(plain, plain, 0.25).patches(), testing::IsEmpty());
}

TEST(MapChangesTest, TakesSeveralVisitsAndForgetsWhatHasGone) {
  const std::vector<ClassifiedBeam> person = {{{2.1, 0.1}, BeamClass::kBlocked}};
  const std::vector<ClassifiedBeam> wall_behind = {{{6.3, 0.3}, BeamClass::kHit}};
  Quota memory(1 << 20);
  MapChanges changes(memory);
  for (int scan = 0; scan < 16; ++scan) changes.Add({}, person, /*visit=*/1);
  EXPECT_EQ(changes.Report().patches_size(), 0);
  changes.Add({}, person, 2);
  changes.Add({}, person, 3);
  ASSERT_EQ(changes.Report().patches_size(), 1);
  EXPECT_EQ(changes.Report().patches(0).x_m(), 2.125);
  for (int scan = 0; scan < 2; ++scan) changes.Add({}, wall_behind, 4);
  EXPECT_EQ(changes.Report().patches_size(), 0);
}

}  // namespace
}  // namespace fleetloc::server
