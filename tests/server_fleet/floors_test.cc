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
using test::OfficeRobot;

// The robot is on the second of its two floors, and does not know.
class FloorsTest : public testing::Test {
 protected:
  FloorsTest() {
    Must(fleet_->Load("cellar", sim::ToMap(sim::GridMapOf(sim::Warehouse(), 0.1, 0.1))));
    Must(fleet_->Load(kOffice, test::OfficeMap()));
    reset_.clear_prior();
    reset_.add_other_maps(kOffice);
  }

  v1::Belief BeliefNow() {
    v1::GetBeliefRequest request;
    request.set_session("r");
    return *Must(Must(fleet_->Watch(request)).Next({}));
  }

  const test::TempFolder state_;
  std::optional<TestFleet> fleet_{state_.path()};
  OfficeRobot robot_{"r"};
  v1::ResetRequest reset_ = robot_.ResetRequest("cellar");
};

TEST_F(FloorsTest, EveryViewNamesTheFloorAlsoAfterARestart) {
  const v1::ResetResponse response = Must(fleet_->Reset(reset_));
  EXPECT_EQ(response.map().name(), "cellar");
  EXPECT_EQ(response.other_maps().at(0).digest(), MapDigest(test::OfficeMap()));
  for (const int scans : {40, 1}) {
    const v1::Estimate estimate = fleet_->Drive(robot_, scans);
    EXPECT_TRUE(robot_.IsTrackedBy(estimate));
    EXPECT_EQ(estimate.map(), kOffice);
    EXPECT_EQ(BeliefNow().map(), kOffice);
    EXPECT_EQ(BeliefNow().estimate().map(), kOffice);

    fleet_.emplace(state_.path());
    const v1::GetSessionResponse session = Must(fleet_->GetSession("r"));
    EXPECT_THAT(session.maps(), testing::ElementsAre("cellar", kOffice));
    EXPECT_EQ(session.summary().map(), kOffice);
    EXPECT_EQ(session.summary().map_digest(), MapDigest(test::OfficeMap()));
  }
}

TEST_F(FloorsTest, ARecordingReplaysOnAllOfThem) {
  Must(fleet_->Reset(reset_));
  const v1::Estimate last = fleet_->Drive(robot_, 40);
  const std::vector<v1::RecordedRequest> recording = Must(fleet_->GetRecording("r"));
  EXPECT_THAT(recording[0].reset().other_maps(),
              testing::ElementsAre(MapDigest(test::OfficeMap())));
  EXPECT_EQ(AsIfOn(kOffice, fleet_->Replay(recording)), last.DebugString());
}

TEST_F(FloorsTest, OneThatTheRobotIsNotOnOutlivesItsName) {
  Must(fleet_->Reset(reset_));
  fleet_->Drive(robot_, 40);
  fleet_.emplace(state_.path());
  Must(fleet_->DeleteMap("cellar"));
  Must(fleet_->upkeep().EraseUnusedMaps());
  fleet_.emplace(state_.path());
  EXPECT_TRUE(robot_.IsTrackedBy(fleet_->Drive(robot_, 1)));
}

TEST_F(FloorsTest, TwinsShareTheBelief) {
  Must(fleet_->Load("twin", test::OfficeMap()));
  reset_.set_map("twin");
  Must(fleet_->Reset(reset_));
  const v1::Estimate estimate = fleet_->Drive(robot_, 40);
  EXPECT_EQ(estimate.state(), v1::STATE_AMBIGUOUS);
  const v1::Belief belief = BeliefNow();
  std::set<std::string> of_clusters;
  for (const v1::Cluster& cluster : belief.clusters()) {
    of_clusters.insert(cluster.has_map() ? cluster.map() : "the estimate's");
  }
  EXPECT_THAT(of_clusters, testing::UnorderedElementsAre(
                               "the estimate's", estimate.map() == kOffice ? "twin" : kOffice));
  fleet_.emplace(state_.path());
  EXPECT_EQ(fleet_->Drive(robot_, 1).state(), v1::STATE_AMBIGUOUS);
}

TEST_F(FloorsTest, TheyArePaidForAndLimited) {
  const Quota& memory = fleet_->resources().memory_bytes;
  Must(fleet_->Reset(robot_.ResetRequest()));
  const int64_t with_one_bytes = memory.used();
  Must(fleet_->Reset(reset_));
  EXPECT_GT(memory.used(), with_one_bytes);

  reset_.add_other_maps("cellar");
  EXPECT_THAT(fleet_->Reset(reset_).status(),
              FailsWith(StatusCode::kInvalidArgument, "other_maps repeats map 'cellar'"));
  reset_.set_other_maps(1, "attic");
  EXPECT_THAT(fleet_->Reset(reset_).status(), FailsWith(StatusCode::kNotFound, "'attic'"));
  while (reset_.other_maps_size() < 64) {
    reset_.add_other_maps(std::to_string(reset_.other_maps_size()));
  }
  EXPECT_THAT(fleet_->Reset(reset_).status(),
              FailsWith(StatusCode::kInvalidArgument, "64 entries; the limit is 63"));
}

}  // namespace
}  // namespace fleetloc::server
