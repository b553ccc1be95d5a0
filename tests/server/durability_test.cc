#include <csignal>
#include <filesystem>

#include "client/sim/worlds.h"
#include "proto/convert.h"
#include "tests/server/harness.h"
#include "tests/support/checks.h"

namespace fleetloc::test {
namespace {

class DurabilityTest : public testing::Test {
 protected:
  DurabilityTest() {
    Must(client_.LoadMap(kOffice, OfficeMap()));
    Start(client_, robot_);
  }

  Outcome AnotherServer() const {
    return FleetlocServer({"--listen", "127.0.0.1:0", "--state", state_.path()});
  }

  const TempFolder state_;
  ServerProcess server_{{"--state", state_.path(), "--checkpoint-interval-s", "3600"}};
  const client::Client client_ = ClientOf(server_);
  OfficeRobot robot_{"r"};
};

TEST_F(DurabilityTest, AKidnapOutlivesACrashWithItsRegion) {
  // Only its region tells the robot's aisle from the others.
  const sim::World hall = RackHall(110, 40);
  Must(client_.LoadMap("hall", MapOf(hall)));
  OfficeRobot robot("twin", 3, hall);
  Start(client_, robot, robot.ResetRequest("hall"));
  DriveOn(client_, robot, 5);

  const Pose carried_to = Shifted(robot.body().pose(), {0, 8.4, 0});
  robot.body().Teleport(carried_to);
  auto kidnap = ForSession<v1::KidnapRequest>("twin");
  *kidnap.mutable_carried()->mutable_region() = ToProto(
      Region{{carried_to.x_m - 8, carried_to.y_m - 1}, {carried_to.x_m + 8, carried_to.y_m + 1}});
  Must(client_.Kidnap(kidnap));
  server_.Restart();

  EXPECT_EQ(Must(client_.GetSession("twin")).summary().estimate().state(), v1::STATE_SEARCHING);
  EXPECT_NEAR(DriveOn(client_, robot, 1).pose().y_m(), carried_to.y_m, 1.5);
}

TEST_F(DurabilityTest, ARobotDrivesOnThroughACrashRightAfterItsFirstUpdate) {
  DriveOn(client_, robot_, 1);
  server_.Restart();
  EXPECT_EQ(Must(client_.GetSession("r")).summary().sequence(), 1);

  for (int lost = 0; lost < 20; ++lost) robot_.NextUpdate();
  EXPECT_TRUE(robot_.IsTrackedBy(DriveOn(client_, robot_, 2)));
}

TEST_F(DurabilityTest, NoEpochComesBackAfterADeletionAndACrash) {
  const v1::UpdateRequest of_old_writer = robot_.NextUpdate();
  Must(client_.DeleteSession("r"));
  server_.Restart();
  EXPECT_TRUE(absl::IsNotFound(client_.Update(of_old_writer).status()));
  EXPECT_THAT(Must(client_.ListSessions()).sessions(), testing::IsEmpty());

  Start(client_, robot_);
  EXPECT_THAT(client_.Update(of_old_writer).status(),
              FailsWith(absl::StatusCode::kFailedPrecondition, "epoch 2"));
  EXPECT_TRUE(robot_.IsTrackedBy(DriveOn(client_, robot_, 3)));
}

TEST(LogDamageTest, CostsNothingThatWasAcknowledged) {
  // In the log's header, and in its first frame.
  for (const size_t offset : {20, 200}) {
    const TempFolder state;
    ServerProcess server({"--state", state.path(), "--checkpoint-interval-s", "0.01"});
    const client::Client client = ClientOf(server);
    Must(client.LoadMap(kOffice, OfficeMap()));
    for (int i = 0; i < 29; ++i) Must(client.Reset(OfficeRobot(std::to_string(i)).ResetRequest()));
    OfficeRobot robot("r");
    Start(client, robot);
    ASSERT_TRUE(Eventually([&] {
      DriveOn(client, robot, 1);
      return std::filesystem::file_size(state / "fleetloc.db-wal") > 10'000;
    }));
    server.Kill();
    std::string log = Slurp(state / "fleetloc.db-wal");
    log.at(offset) ^= 1;
    state.Write("fleetloc.db-wal", log);

    server.Restart();
    EXPECT_EQ(Must(client.ListSessions()).sessions_size(), 30);
    EXPECT_TRUE(robot.IsTrackedBy(DriveOn(client, robot, 5)));
  }
}

TEST_F(DurabilityTest, AnEmptyFileIsNoEmptyStore) {
  server_.Kill();
  state_.Write("fleetloc.db", "");
  const Outcome outcome = AnotherServer();
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.err, testing::HasSubstr("fleetloc.db: the file is empty; restore it"));

  std::filesystem::rename(state_ / "fleetloc.db", state_ / "damaged.db");
  server_.Restart();
  EXPECT_TRUE(client_.LoadMap(kOffice, BeaconMap(0)).ok());
}

TEST_F(DurabilityTest, ASecondServerKeepsOutOfTheStateFolder) {
  const Outcome outcome = AnotherServer();
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_THAT(outcome.err, testing::HasSubstr("another server is using the state folder"));
  EXPECT_TRUE(robot_.IsTrackedBy(DriveOn(client_, robot_, 3)));
}

class ReplicaTest : public testing::Test {
 protected:
  ReplicaTest() {
    Must(here_.LoadMap(kOffice, OfficeMap()));
    Start(here_, robot_);
    DriveOn(here_, robot_, 5);
  }

  RedisProcess redis_;
  ServerProcess first_{{"--redis", redis_.url()}};
  const ServerProcess second_{{"--redis", redis_.url()}};
  const client::Client here_ = ClientOf(first_);
  const client::Client there_ = ClientOf(second_);
  OfficeRobot robot_{"r"};
};

TEST_F(ReplicaTest, WhatOneHasAcknowledgedHoldsOnTheOtherAtOnce) {
  for (const bool frozen : {false, true, false, true}) {
    if (frozen) first_.process().Signal(SIGSTOP);
    const uint64_t epoch = Must(there_.Reset(robot_.ResetRequest())).epoch();
    if (frozen) first_.process().Signal(SIGCONT);
    EXPECT_TRUE(absl::IsFailedPrecondition(here_.Update(robot_.NextUpdate()).status()));
    robot_.set_epoch(epoch);
    EXPECT_TRUE(robot_.IsTrackedBy(DriveOn(here_, robot_, 5)));
  }
  Must(there_.Kidnap(ForSession<v1::KidnapRequest>("r")));
  v1::UpdateRequest blind = robot_.NextUpdate();
  blind.clear_scans();
  EXPECT_EQ(Must(here_.Update(blind)).estimate().state(), v1::STATE_SEARCHING);
  Must(there_.DeleteSession("r"));
  EXPECT_TRUE(absl::IsNotFound(here_.Update(robot_.NextUpdate()).status()));
}

TEST_F(ReplicaTest, ARedisThatComesBackEmptyIsFilledFromMemory) {
  OfficeRobot parked("parked", 1);
  v1::Map retired = OfficeMap();
  retired.add_landmarks();
  Must(here_.LoadMap("old", retired));
  Start(here_, parked, parked.ResetRequest("old"));
  DriveOn(here_, parked, 5);
  Must(here_.DeleteMap("old"));
  const Traffic traffic({.address = first_.address()}, 3);

  redis_.Kill();
  redis_.EraseFiles();
  redis_.Restart();
  ASSERT_TRUE(Eventually([&] {
    return redis_.Command({"HLEN", "fleetloc:sessions:summary"}) == "5\n" &&
           redis_.Command({"HLEN", "fleetloc:retired_maps:summary"}) == "1\n";
  }));
  EXPECT_TRUE(traffic.AllAreTracked()) << traffic.record().refusal;
  EXPECT_LT(traffic.record().longest_untracked_run, 3);

  const ServerProcess newcomer({"--redis", redis_.url()});
  EXPECT_TRUE(parked.IsTrackedBy(DriveOn(ClientOf(newcomer), parked, 3)));
  EXPECT_TRUE(robot_.IsTrackedBy(DriveOn(ClientOf(newcomer), robot_, 3)));
  EXPECT_EQ(Must(ClientOf(newcomer).ListMaps()).maps_size(), 1);
}

TEST_F(ReplicaTest, AKidnapThatCannotBeStoredChangesNothing) {
  redis_.Command({"CONFIG", "SET", "min-replicas-to-write", "1"});
  EXPECT_THAT(
      here_.WithPatience({.retry_for = {}}).Kidnap(ForSession<v1::KidnapRequest>("r")).status(),
      FailsWith(absl::StatusCode::kUnavailable, "Redis"));
  const v1::Estimate estimate = DriveOn(here_, robot_, 1);
  EXPECT_TRUE(robot_.IsTrackedBy(estimate));
  EXPECT_FALSE(estimate.diagnostics().searched());
}

}  // namespace
}  // namespace fleetloc::test
