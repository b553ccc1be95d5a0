#include "client/sim/worlds.h"
#include "tests/server_fleet/test_fleet.h"
#include "tests/server_support/redis.h"

namespace fleetloc::server {
namespace {

using absl::StatusCode;
using test::FailsWith;
using test::Must;
using test::OfficeRobot;

// Replicas on one Redis.
class PersistenceTest : public testing::Test {
 protected:
  PersistenceTest() {
    first_.Start(robot_);
    first_.Drive(robot_, 10);
    first_.Maintain();
  }

  v1::SessionSummary Stored() { return Must(TestFleet(redis_.url()).GetSession("r")).summary(); }

  test::RedisProcess redis_;
  TestFleet first_{redis_.url()};
  TestFleet second_{redis_.url()};
  OfficeRobot robot_{"r"};
};

TEST_F(PersistenceTest, ARobotThatDroveOnIsTrackedAgain) {
  for (int lost = 0; lost < 30; ++lost) robot_.NextUpdate();
  EXPECT_TRUE(robot_.IsTrackedBy(second_.Drive(robot_, 3)));
}

TEST_F(PersistenceTest, ARobotThatWasMovedIsNeverTrackedWhereItWas) {
  robot_.body().Teleport(sim::PoseOnTour(sim::Office(), 30));
  v1::Estimate estimate;
  for (int scan = 0; scan < 40; ++scan) {
    estimate = second_.Drive(robot_, 1);
    EXPECT_EQ(estimate.state() == v1::STATE_TRACKING, robot_.IsTrackedBy(estimate)) << scan;
  }
  EXPECT_TRUE(robot_.IsTrackedBy(estimate));
}

TEST_F(PersistenceTest, WhatARobotHasLearnedOutlastsRestartsAndResets) {
  first_.Drive(robot_, 300);
  first_.Maintain();
  const v1::Calibration learned = Must(first_.GetSession("r")).calibration();
  EXPECT_NEAR(learned.wheel_scale().value(), sim::OdometryConfig().distance_scale, 0.01);
  const auto kept = [&] { return Must(second_.GetSession("r")).calibration(); };
  EXPECT_EQ(kept().SerializeAsString(), learned.SerializeAsString());
  second_.Drive(robot_, 1);
  EXPECT_EQ(kept().SerializeAsString(), learned.SerializeAsString());

  v1::ResetRequest reset = robot_.ResetRequest();
  reset.clear_seed();
  Must(second_.Reset(reset));
  EXPECT_EQ(kept().SerializeAsString(), learned.SerializeAsString());
  reset.mutable_calibration();
  Must(second_.Reset(reset));
  EXPECT_EQ(kept().leg_count(), 0);
}

TEST_F(PersistenceTest, AStaleOwnerNeverOverwritesANewerOne) {
  first_.Drive(robot_, 1);
  second_.Drive(robot_, 9);
  second_.Maintain();
  first_.Maintain();
  EXPECT_EQ(Stored().sequence(), 20);
  EXPECT_TRUE(test::Eventually([&] { return first_.sessions().InMemory().empty(); }));

  EXPECT_TRUE(robot_.IsTrackedBy(first_.Drive(robot_, 3)));
  first_.Maintain();
  EXPECT_EQ(Stored().sequence(), 23);
}

TEST_F(PersistenceTest, AResetElsewhereWinsOverAnEarlierCheckpoint) {
  first_.Drive(robot_, 1);
  second_.Start(robot_);
  EXPECT_TRUE(robot_.IsTrackedBy(first_.Drive(robot_, 3)));
  first_.Maintain();
  EXPECT_EQ(Stored().epoch(), 2);
}

TEST_F(PersistenceTest, AWatcherElsewhereFollowsWithoutTakingOver) {
  v1::GetBeliefRequest request;
  request.set_session("r");
  BeliefWatch watch = Must(second_.Watch(request));
  EXPECT_EQ(Must(watch.Next({}))->sequence(), 10);
  second_.Maintain();
  first_.Drive(robot_, 5);
  first_.Maintain();
  EXPECT_EQ(Must(watch.Next(std::chrono::seconds(1)))->sequence(), 15);
  EXPECT_THAT(first_.sessions().InMemory(), testing::SizeIs(1));
}

TEST_F(PersistenceTest, OptionsAreStoredBeforeTheyAreAcknowledged) {
  v1::SetOptionsRequest request;
  request.set_session("r");
  request.mutable_options()->mutable_scan()->set_max_beams(33);
  Must(first_.SetOptions(request));
  EXPECT_EQ(Must(second_.GetSession("r")).options().scan().max_beams(), 33);
}

TEST_F(PersistenceTest, ASessionKeepsAMapWhoseNameWentToAnother) {
  const std::string digest = Stored().map_digest();
  Must(first_.DeleteMap(test::kOffice));
  Must(first_.Load(test::kOffice, test::BeaconMap(0)));
  EXPECT_TRUE(robot_.IsTrackedBy(first_.Drive(robot_, 1)));
  EXPECT_TRUE(robot_.IsTrackedBy(TestFleet(redis_.url()).Drive(robot_, 3)));

  Must(first_.DeleteSession("r"));
  EXPECT_TRUE(test::Eventually([&] { return absl::IsNotFound(first_.Download(digest).status()); }));
}

TEST_F(PersistenceTest, ADamagedRowIsReportedHidesNoOtherAndCanBeReplaced) {
  OfficeRobot other("s");
  first_.Start(other);
  Store& store = *first_.resources().store;
  Row row = Must(store.Get(Table::kSessions, "r"));
  row.summary[20] ^= 1;
  Must(store.Put(Table::kSessions, {row}));

  EXPECT_THAT(second_.Call(robot_.NextUpdate()).status(),
              FailsWith(StatusCode::kDataLoss, "session 'r' is damaged"));
  EXPECT_THAT(Must(second_.sessions().List()), testing::SizeIs(2));
  EXPECT_GT(Must(second_.Reset(robot_.ResetRequest())).epoch(), 1);

  row = Must(store.Get(Table::kMaps, test::kOffice));
  row.body[100] ^= 1;
  Must(store.Put(Table::kMaps, {row}));
  TestFleet third(redis_.url());
  EXPECT_THAT(third.Reset(other.ResetRequest()).status(),
              FailsWith(StatusCode::kDataLoss, "map 'office' is damaged"));
  Must(third.Load(test::kOffice, test::OfficeMap()));
  EXPECT_TRUE(third.Reset(other.ResetRequest()).ok());
}

TEST(IdleTest, ASessionLeavesMemoryAndComesBack) {
  TestFleet fleet(":memory:", TestFleet::Manual({.idle_timeout_s = 0}));
  OfficeRobot robot("r");
  fleet.Start(robot);
  fleet.Drive(robot, 10);
  fleet.Maintain();
  EXPECT_EQ(fleet.resources().sessions.used(), 0);
  EXPECT_EQ(Must(fleet.sessions().List()).at(0).sequence(), 10);
  EXPECT_TRUE(robot.IsTrackedBy(fleet.Drive(robot, 3)));
}

}  // namespace
}  // namespace fleetloc::server
