#include "client/scenarios/messages.h"
#include "client/sim/worlds.h"
#include "proto/digest.h"
#include "tests/server_fleet/test_fleet.h"

namespace fleetloc::server {
namespace {

using absl::StatusCode;
using test::FailsWith;
using test::kOffice;
using test::Must;
using test::OfficeEdition;
using test::OfficeRobot;

class VersionsTest : public testing::Test {
 protected:
  void Open(const FleetSettings& settings = {}) {
    fleet_.emplace(state_.path(), TestFleet::Manual(settings));
  }

  // The office is at edition 1, and the robot is tracked on it.
  void Begin(const FleetSettings& settings = {}) {
    Open(settings);
    Must(fleet_->Load(kOffice, OfficeEdition(1)));
    fleet_->Start(robot_);
    fleet_->Drive(robot_, 10);
  }

  void Upload(int edition) { Must(fleet_->LoadVersion(kOffice, OfficeEdition(edition))); }

  absl::StatusOr<v1::RollBackMapResponse> RollBack(uint32_t version, uint32_t expected = 0) {
    v1::RollBackMapRequest request;
    request.set_map(kOffice);
    request.set_version(version);
    request.set_expected_version(expected);
    return fleet_->editor().RollBack(request, "ann");
  }

  absl::StatusOr<v1::Map> Version(uint32_t version) {
    v1::GetMapRequest request;
    request.set_map(kOffice);
    request.set_version(version);
    Lease memory(fleet_->resources().memory_bytes);
    return fleet_->editor().Download(request, memory);
  }

  static std::string DigestOf(int edition) { return MapDigest(OfficeEdition(edition)); }

  // Without a call that could move the session.
  std::string DigestInMemory(const std::string& session = "r") {
    return fleet_->sessions().Entry(session)->bulletin().summary()->map_digest();
  }

  const test::TempFolder state_;
  std::optional<TestFleet> fleet_;
  OfficeRobot robot_{"r"};
};

TEST_F(VersionsTest, ANameIsFollowedAndADigestIsNot) {
  Begin();
  OfficeRobot twin("twin");
  Must(fleet_->Reset(twin.ResetRequest(DigestOf(1))));
  fleet_->Drive(twin, 10);
  Upload(2);
  // The two editions have the same walls, so the move must leave no trace.
  for (int scan = 0; scan < 10; ++scan) {
    EXPECT_EQ(fleet_->Drive(robot_, 1).DebugString(), AsIfOn(kOffice, fleet_->Drive(twin, 1)));
    EXPECT_EQ(DigestInMemory(), DigestOf(2));
  }
  Open();
  EXPECT_TRUE(twin.IsTrackedBy(fleet_->Drive(twin, 1)));
  EXPECT_EQ(DigestInMemory("twin"), DigestOf(1));
}

TEST_F(VersionsTest, ASilentSessionMovesInMemoryAndInTheStore) {
  Begin();
  Upload(2);
  EXPECT_TRUE(test::Eventually([&] { return DigestInMemory() == DigestOf(2); }));

  Open();
  Upload(3);
  EXPECT_EQ(Must(fleet_->sessions().List()).at(0).map_digest(), DigestOf(3));
  EXPECT_EQ(Must(fleet_->GetSession("r")).summary().map_digest(), DigestOf(3));
  Open();
  EXPECT_TRUE(robot_.IsTrackedBy(fleet_->Drive(robot_, 1)));
  EXPECT_EQ(DigestInMemory(), DigestOf(3));
}

TEST_F(VersionsTest, ANameThatWasDeletedAndLoadedAgainIsAnother) {
  Begin();
  Must(fleet_->DeleteMap(kOffice));
  Must(fleet_->Load(kOffice, OfficeEdition(1)));
  Upload(2);
  for (int run = 0; run < 2; ++run, Open()) {
    EXPECT_TRUE(robot_.IsTrackedBy(fleet_->Drive(robot_, 1)));
    EXPECT_EQ(DigestInMemory(), DigestOf(1));
  }
}

TEST_F(VersionsTest, ASessionOfTheFirstFormatFollowsItsName) {
  Begin();
  fleet_.reset();
  {
    const std::unique_ptr<Store> store = Must(OpenSqliteStore(state_.path()));
    const auto drop_appendix = [&](Table table, const std::string& key, auto message) {
      Row row = Must(store->Get(table, key));
      message.ParseFromString(Must(Unseal(row.summary)));
      message.DiscardUnknownFields();
      row.summary = Seal(message.SerializeAsString());
      Must(store->Put(table, {row}));
    };
    drop_appendix(Table::kMaps, kOffice, v1::MapInfo());
    drop_appendix(Table::kSessions, "r", v1::SessionSummary());
  }
  Open();
  Upload(2);
  EXPECT_TRUE(robot_.IsTrackedBy(fleet_->Drive(robot_, 1)));
  EXPECT_EQ(DigestInMemory(), DigestOf(2));
}

TEST_F(VersionsTest, NoUpdateWaitsForTheTableOfItsOptions) {
  Begin({.gather_evidence = false});
  v1::SetOptionsRequest options;
  options.set_session("r");
  options.mutable_options()->mutable_scan()->set_sigma_hit_m(0.3);
  Must(fleet_->SetOptions(options));
  Must(fleet_->Load("prepared already", OfficeEdition(2)));
  {
    const Blockade no_heavy_work(fleet_->resources().lanes.heavy, 16);
    Upload(2);
    EXPECT_TRUE(robot_.IsTrackedBy(fleet_->Drive(robot_, 3)));
    EXPECT_EQ(DigestInMemory(), DigestOf(1));
  }
  EXPECT_TRUE(test::Eventually([&] { return DigestInMemory() == DigestOf(2); }));
  EXPECT_TRUE(robot_.IsTrackedBy(fleet_->Drive(robot_, 1)));
}

TEST_F(VersionsTest, EachRollbackGoesFurtherBack) {
  Begin();
  for (const int edition : {2, 3, 3}) Upload(edition);
  EXPECT_THAT(RollBack(0, 2).status(), FailsWith(StatusCode::kAborted, "is at version 3"));
  EXPECT_EQ(Must(RollBack(0, 3)).map().digest(), DigestOf(2));
  const v1::MapVersion fifth = Must(RollBack(0)).version();
  EXPECT_EQ(std::tuple(fifth.version(), fifth.restored_version(), fifth.digest(), fifth.author()),
            std::tuple(5, 1, DigestOf(1), "ann"));
  EXPECT_THAT(RollBack(0).status(), FailsWith(StatusCode::kFailedPrecondition, "none before"));
  EXPECT_FALSE(Must(RollBack(1)).has_version());
  EXPECT_THAT(RollBack(6).status(), FailsWith(StatusCode::kNotFound, "versions 1 to 5"));

  Must(fleet_->upkeep().EraseUnusedMaps());
  Open();
  const v1::GetMapHistoryResponse history = Must(fleet_->editor().History(kOffice));
  ASSERT_EQ(history.versions_size(), 5);
  for (int version = 1; const int edition : {1, 2, 3, 2, 1}) {
    EXPECT_EQ(history.versions(version - 1).digest(), DigestOf(edition));
    EXPECT_EQ(MapDigest(Must(Version(version++))), DigestOf(edition));
  }
  EXPECT_THAT(fleet_->editor().History(DigestOf(1)).status(),
              FailsWith(StatusCode::kInvalidArgument, "only a name has versions"));
}

TEST_F(VersionsTest, TheNameThatADigestIsDescribedByStandsForItsContent) {
  Begin();
  Upload(2);
  for (const int edition : {1, 2}) {
    const v1::MapInfo info = Must(fleet_->Describe(DigestOf(edition)));
    EXPECT_EQ(Must(fleet_->Reset(robot_.ResetRequest(info.name()))).map().digest(),
              DigestOf(edition));
  }
}

TEST_F(VersionsTest, ARecordingReplaysAcrossVersionsAndKeepsThemPastTheLimit) {
  // With the second, a filter's state does not fit into a stretch beside the requests.
  for (const int recorder_kb : {2048, 64}) {
    Begin({.recorder_kb = recorder_kb, .kept_map_versions = 2});
    fleet_->Drive(robot_, 20);
    v1::Map with_rack = sim::ToMap(sim::GridMapOf(test::OfficeWithRack(), 0.1, 0.1));
    with_rack.add_landmarks();
    Must(fleet_->LoadVersion(kOffice, with_rack));
    const v1::Estimate last = fleet_->Drive(robot_, 5);
    for (const int edition : {3, 4, 5}) Upload(edition);
    ASSERT_TRUE(test::Eventually([&] { return DigestInMemory() == DigestOf(5); }));
    fleet_->Maintain();
    Must(fleet_->upkeep().EraseUnusedMaps());
    EXPECT_THAT(Version(3).status(), FailsWith(StatusCode::kNotFound, "versions 4 to 5"));
    EXPECT_TRUE(absl::IsNotFound(fleet_->Download(DigestOf(3)).status()));

    const std::vector<v1::RecordedRequest> recording = Must(fleet_->GetRecording("r"));
    std::vector<std::string> digests;
    for (const v1::RecordedRequest& request : recording) {
      if (request.has_reset()) digests.push_back(request.reset().map());
    }
    EXPECT_THAT(digests, testing::ElementsAre(DigestOf(1), MapDigest(with_rack)));
    EXPECT_EQ(AsIfOn(kOffice, fleet_->Replay(recording)), last.DebugString());

    for (const char* session : {"r", "replay"}) Must(fleet_->DeleteSession(session));
    Must(fleet_->upkeep().EraseUnusedMaps());
    EXPECT_TRUE(absl::IsNotFound(fleet_->Download(DigestOf(1)).status()));
    EXPECT_TRUE(Version(4).ok());
    Must(fleet_->DeleteMap(kOffice));
  }
}

TEST_F(VersionsTest, AnUploadThatRobotsCouldNotGoOnWithIsRefused) {
  Begin();
  const auto refusal = [&](const std::function<void(v1::Map&)>& edit) {
    v1::Map map = OfficeEdition(2);
    edit(map);
    return fleet_->LoadVersion(kOffice, map).status();
  };
  const auto shifted = [](double x_m, double y_m) {
    return [=](v1::Map& map) {
      v1::Pose& origin = *map.mutable_grid()->mutable_origin();
      origin.set_x_m(origin.x_m() + x_m);
      origin.set_y_m(origin.y_m() + y_m);
    };
  };
  const auto because = [](const char* why) {
    return FailsWith(StatusCode::kFailedPrecondition, why);
  };
  EXPECT_THAT(refusal(shifted(100, 0)), because("only 0 % of their walls coincide"));
  EXPECT_THAT(refusal(shifted(0.3, 0)), because("at the present origin"));
  EXPECT_THAT(refusal(&v1::Map::clear_landmarks), because("has no landmarks"));
  EXPECT_THAT(refusal(&v1::Map::clear_grid), because("has no grid"));
  EXPECT_THAT(fleet_->LoadVersion("attic", OfficeEdition(2)).status(),
              FailsWith(StatusCode::kNotFound, "'attic'"));
  EXPECT_EQ(Must(fleet_->Describe(kOffice)).version(), 1);

  // Cropped by its lowest rows, and then drawn anew in finer cells.
  Must(refusal([&](v1::Map& map) {
    v1::OccupancyGrid& grid = *map.mutable_grid();
    grid.mutable_cells()->erase(0, 50 * grid.width());
    grid.set_height(grid.height() - 50);
    shifted(0, 5)(map);
  }));
  Must(refusal([](v1::Map& map) {
    *map.mutable_grid() = sim::ToMap(sim::GridMapOf(sim::Office(), 0.05, 0.1)).grid();
  }));
}

}  // namespace
}  // namespace fleetloc::server
