#include "proto/digest.h"
#include "tests/server_fleet/test_fleet.h"

namespace fleetloc::server {
namespace {

using absl::StatusCode;
using test::FailsWith;
using test::Must;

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
  EXPECT_THAT(fleet.editor().Load(upload).status(),
              FailsWith(StatusCode::kInvalidArgument, "2 bytes; a grid of 3 by 2 must have 6"));
  Must(upload.Add(rest));
  const v1::MapInfo info = Must(fleet.editor().Load(upload));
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
  EXPECT_THAT(Must(fleet.maps().shelf().Names()), testing::SizeIs(1));
  EXPECT_EQ(Must(fleet.Describe("a")).digest(), MapDigest(test::BeaconMap(1)));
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

}  // namespace
}  // namespace fleetloc::server
