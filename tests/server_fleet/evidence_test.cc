#include "client/scenarios/messages.h"
#include "client/sim/worlds.h"
#include "proto/convert.h"
#include "proto/digest.h"
#include "server/fleet/evidence_rows.h"
#include "tests/server_fleet/test_fleet.h"
#include "tests/server_support/redis.h"

namespace fleetloc::server {
namespace {

using absl::StatusCode;
using test::FailsWith;
using test::kOffice;
using test::Must;
using test::OfficeRobot;
using test::OfficeWithRack;
using Patch = v1::GetMapChangesResponse::Patch;

v1::Map FineMapOf(const sim::World& world) { return sim::ToMap(sim::GridMapOf(world, 0.05, 0.1)); }

// Through the first rooms, once.
void DrivePast(TestFleet& fleet, const std::string& name,
               const sim::World& world = OfficeWithRack()) {
  OfficeRobot robot(name, /*number=*/0, world);
  fleet.Start(robot);
  fleet.Drive(robot, 80);
  Must(fleet.DeleteSession(name));
}

auto PatchesOn(TestFleet& fleet) { return Must(fleet.editor().Changes(kOffice)).patches(); }

auto AreOnlyAtTheRack(Patch::Kind kind = Patch::KIND_APPEARED) {
  return testing::AllOf(testing::SizeIs(testing::Ge(2)),
                        testing::Each(testing::Truly([=](const Patch& patch) {
                          return patch.kind() == kind &&
                                 Distance({patch.x_m(), patch.y_m()}, test::RackCorner()) < 1.4;
                        })));
}

size_t CountEvidenceRows(TestFleet& fleet) {
  return Must(fleet.resources().store->List(Table::kEvidence)).size();
}

class EvidenceTest : public testing::Test {
 protected:
  EvidenceTest() { Must(fleet_->Load(kOffice, mapped_)); }

  absl::StatusOr<v1::PublishMapResponse> Publish(const std::vector<Polygon>& areas = {}) {
    v1::PublishMapRequest request;
    request.set_map(kOffice);
    for (const Polygon& area : areas) *request.add_areas() = ToProto(area);
    return fleet_->editor().Publish(request);
  }

  const test::TempFolder state_;
  const v1::Map mapped_ = FineMapOf(sim::Office());
  std::optional<TestFleet> fleet_{state_.path()};
};

// Six robots pass the first rooms of an office that may not be as it was mapped.
auto PatchesSeen(const sim::World& mapped, const sim::World& real, double crowd_share) {
  TestFleet fleet;
  Must(fleet.Load(kOffice, FineMapOf(mapped)));
  for (int number = 0; number < 6; ++number) {
    OfficeRobot robot(std::to_string(number), /*number=*/0, real);
    robot.body().SetCrowd(crowd_share);
    for (int wait = 0; wait < 17 * number; ++wait) robot.body().Observe();
    fleet.Start(robot);
    fleet.Drive(robot, 80);
    Must(fleet.DeleteSession(robot.name()));
  }
  return PatchesOn(fleet);
}

TEST(MapChangesTest, ShowsARackThatCameOrWentAndNoPeople) {
  EXPECT_THAT(PatchesSeen(sim::Office(), OfficeWithRack(), 0), AreOnlyAtTheRack());
  EXPECT_THAT(PatchesSeen(OfficeWithRack(), sim::Office(), 0),
              AreOnlyAtTheRack(Patch::KIND_VANISHED));
  EXPECT_THAT(PatchesSeen(sim::Office(), sim::Office(), 0.25), testing::IsEmpty());
}

TEST_F(EvidenceTest, ItAddsUpOverARestartWithThePassThatWasUnderWay) {
  OfficeRobot robot("a", /*number=*/0, OfficeWithRack());
  fleet_->Start(robot);
  fleet_->Drive(robot, 50);
  fleet_.emplace(state_.path());
  EXPECT_THAT(PatchesOn(*fleet_), testing::IsEmpty());
  DrivePast(*fleet_, "b");
  EXPECT_THAT(PatchesOn(*fleet_), AreOnlyAtTheRack());
}

TEST_F(EvidenceTest, ARobotAloneMayConfirmItselfButNoneInAFleet) {
  for (int pass = 0; pass < 3; ++pass) DrivePast(*fleet_, "a");
  EXPECT_THAT(PatchesOn(*fleet_), AreOnlyAtTheRack());

  OfficeRobot elsewhere("b", /*number=*/8, OfficeWithRack());
  fleet_->Start(elsewhere);
  fleet_->Drive(elsewhere, 20);
  // It only falls silent.
  EXPECT_TRUE(test::Eventually([&] { return PatchesOn(*fleet_).empty(); }));
}

TEST_F(EvidenceTest, NeitherAReplayNorADrillCounts) {
  OfficeRobot robot("a", /*number=*/0, OfficeWithRack());
  fleet_->Start(robot);
  fleet_->Drive(robot, 50);
  fleet_->Replay(Must(fleet_->GetRecording("a")));

  OfficeRobot drilled("b", /*number=*/0, OfficeWithRack());
  fleet_->Start(drilled);
  v1::KidnapRequest drill;
  drill.set_session("b");
  drill.mutable_drill()->mutable_offset()->set_x_m(0.01);
  Must(fleet_->Kidnap(drill));
  fleet_->Drive(drilled, 50);
  fleet_.emplace(state_.path());
  EXPECT_THAT(PatchesOn(*fleet_), testing::IsEmpty());
}

TEST_F(EvidenceTest, WhatIsPublishedIsWhatWasProposedAndOnlyInsideTheAreas) {
  for (const char* robot : {"a", "b"}) DrivePast(*fleet_, robot);
  v1::GetMapRequest request;
  request.set_map(kOffice);
  request.set_proposed(true);
  Lease memory(fleet_->resources().memory_bytes);
  const v1::Map proposed = Must(fleet_->editor().Download(request, memory));
  const v1::GetMapChangesResponse changes = Must(fleet_->editor().Changes(MapDigest(mapped_)));
  EXPECT_GT(changes.changed().appeared(), 10);

  EXPECT_FALSE(Must(Publish({Rectangle({100, 100}, {101, 101})})).has_version());
  EXPECT_THAT(Publish({{{0, 0}, {1, 1}}}).status(),
              FailsWith(StatusCode::kInvalidArgument, "areas[0].vertices has 2 entries"));
  EXPECT_THAT(Publish(std::vector(2, Polygon(5001))).status(),
              FailsWith(StatusCode::kInvalidArgument, "the limit is 10000"));
  const v1::MapVersion version = Must(Publish()).version();
  EXPECT_EQ(version.version(), 2);
  EXPECT_EQ(version.digest(), MapDigest(proposed));
  EXPECT_EQ(version.changed().DebugString(), changes.changed().DebugString());
  EXPECT_THAT(PatchesOn(*fleet_), testing::IsEmpty());
  EXPECT_FALSE(Must(Publish()).has_version());
}

TEST_F(EvidenceTest, ItGoesWithItsLatticeAndWithItsName) {
  for (const char* robot : {"a", "b"}) DrivePast(*fleet_, robot);
  ASSERT_THAT(PatchesOn(*fleet_), AreOnlyAtTheRack());
  Must(fleet_->LoadVersion(kOffice, test::OfficeMap()));
  EXPECT_THAT(PatchesOn(*fleet_), testing::IsEmpty());
  // That of the witnesses.
  EXPECT_EQ(CountEvidenceRows(*fleet_), 1);
  Must(fleet_->DeleteMap(kOffice));
  EXPECT_TRUE(test::Eventually([&] { return CountEvidenceRows(*fleet_) == 0; }));
}

TEST_F(EvidenceTest, TheScheduleLeavesANameAloneThatHadAVersionInThisPeriod) {
  for (const char* robot : {"a", "b"}) DrivePast(*fleet_, robot);
  // A server looks at the schedule as it starts, and has done so by the time that it ends.
  const auto version_after_a_run = [&] {
    fleet_.emplace(state_.path(), TestFleet::Manual({.publish_interval_s = 1e9}));
    fleet_.emplace(state_.path());
    return Must(fleet_->Describe(kOffice)).version();
  };
  EXPECT_EQ(version_after_a_run(), 1);

  Store& store = *fleet_->resources().store;
  Row row = Must(store.Get(Table::kMaps, kOffice));
  NamedMap aged = NamedMap::Of(row);
  aged.history.mutable_versions(0)->mutable_time()->set_seconds(1);
  row.summary = aged.Sealed();
  Must(store.Put(Table::kMaps, {row}));
  EXPECT_EQ(version_after_a_run(), 2);
}

TEST_F(EvidenceTest, AFloorPlanShowsItsChangesButTakesNone) {
  Must(fleet_->DeleteMap(kOffice));
  Must(fleet_->Load(kOffice, sim::ToMap(sim::ExactMapOf(sim::Office()))));
  for (const char* robot : {"a", "b"}) DrivePast(*fleet_, robot);
  EXPECT_THAT(PatchesOn(*fleet_), AreOnlyAtTheRack());
  EXPECT_THAT(Publish().status(), FailsWith(StatusCode::kFailedPrecondition, "has no grid"));
}

TEST_F(EvidenceTest, NoneIsGatheredWhenItIsOff) {
  fleet_.emplace(state_.path(), TestFleet::Manual({.gather_evidence = false}));
  for (const char* robot : {"a", "b"}) DrivePast(*fleet_, robot);
  EXPECT_THAT(PatchesOn(*fleet_), testing::IsEmpty());
}

TEST(PassQueueTest, IsBoundedChargedAndLeavesRoomForOthers) {
  Quota memory(4 * PassQueue::kMaxBytes);
  PassQueue queue(memory);
  const Pass large{.fans = {{.ends = std::vector<Fan::End>(1 << 18)}}};
  for (int i = 0; i < 100; ++i) queue.Push("flood", {}, large);
  EXPECT_GT(queue.dropped(), 60);
  EXPECT_NEAR(memory.used(), PassQueue::kMaxBytes / 2.0, 2 << 20);
  queue.Push("modest", {}, large);
  EXPECT_EQ(queue.TakeAll().back().session, "modest");
  EXPECT_EQ(memory.used(), 0);
}

// Every robot sees a wall of its own in the same block, so a write that is lost takes a wall along.
TEST(SharedEvidenceTest, NoReplicaOverwritesAnother) {
  const test::RedisProcess redis;
  const MapLayers map{.grid = OccupancyGrid{{128, 128, 0.05}, std::vector(128 * 128, Cell::kFree)}};
  const auto testify = [&](Resources& resources, int wall) {
    const int row = wall / 7;
    const Point origin{0.47 + 0.9 * (wall % 7), 0.32 + row};
    Fan fan{origin, /*reach_m=*/1};
    for (int16_t x = -350; x <= 350; x += 10) fan.ends.push_back({x, 500});
    const Testimony testimony({.fans = {fan, fan, fan}}, Lattice(map.grid->layout), "robot");
    Must(EvidenceRows("m", "1", map, resources).Add({&testimony, 1}, {"robot"}));
  };
  const auto appeared = [&](Resources& resources) {
    const GatheredEvidence evidence = Must(EvidenceRows("m", "1", map, resources).Read());
    return Must(Propose(map, evidence.blocks, {Quorum::kOnePass})).changed.appeared;
  };
  Resources alone(1, {}, Must(OpenSqliteStore(":memory:")));
  for (int wall = 0; wall < 40; ++wall) testify(alone, wall);
  ASSERT_GE(appeared(alone), 40);

  Resources first(1, {}, Must(OpenRedisStore(redis.url())));
  Resources second(1, {}, Must(OpenRedisStore(redis.url())));
  {
    const std::jthread other([&] {
      for (int wall = 0; wall < 20; ++wall) testify(second, wall);
    });
    for (int wall = 20; wall < 40; ++wall) testify(first, wall);
  }
  EXPECT_EQ(appeared(first), appeared(alone));
}

}  // namespace
}  // namespace fleetloc::server
