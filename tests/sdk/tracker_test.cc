#include "client/sdk/tracker.h"

#include <thread>

#include "client/sdk/session.h"
#include "tests/sdk/scripted_server.h"
#include "tests/support/checks.h"

namespace fleetloc::client {
namespace {

using testing::ElementsAre;

class TrackerTest : public testing::Test {
 protected:
  // An update whose stamp and odometry both read `at`.
  void Submit(double at, uint32_t odometry_epoch = 0) {
    v1::UpdateRequest update;
    update.set_stamp_s(at);
    update.mutable_odometry()->set_x_m(at);
    update.set_odometry_epoch(odometry_epoch);
    test::Must(tracker.Submit(update));
  }

  bool Answered(double at) {
    const std::optional<Fix> fix = tracker.Locate({});
    return fix && fix->estimate.stamp_s() == at;
  }

  void SubmitAndAwait(double at, uint32_t odometry_epoch = 0) {
    Submit(at, odometry_epoch);
    ASSERT_TRUE(test::Eventually([&] { return Answered(at); }));
  }

  void Stall(bool stalled) {
    server.With([&](auto& script) { script.stalled = stalled; });
  }

  std::vector<double> Sent() {
    std::vector<double> stamps;
    for (const v1::UpdateRequest& sent : server.seen().updates) stamps.push_back(sent.stamp_s());
    return stamps;
  }

  ScriptedServer server;
  Tracker tracker{server.client(), {}, {.max_tracking_age = std::chrono::milliseconds(50)}};
};

TEST_F(TrackerTest, SendsTheNewestAndMeanwhileFollowsOdometry) {
  EXPECT_FALSE(tracker.Locate({}));
  SubmitAndAwait(1);
  Stall(true);
  Submit(2);
  ASSERT_TRUE(test::Eventually([&] { return Sent().size() == 2; }));
  for (const double at : {3, 4, 5}) Submit(at);

  std::this_thread::sleep_for(std::chrono::milliseconds(60));
  const Fix fix = tracker.Locate({5, 0, 0}).value();
  EXPECT_EQ(fix.map_from_base, (Pose{15, 0, 0}));
  EXPECT_EQ(fix.state, v1::STATE_ODOMETRY_ONLY);
  EXPECT_GE(fix.age_s, 0.06);
  EXPECT_EQ(fix.distance_m, 4);

  Stall(false);
  ASSERT_TRUE(test::Eventually([&] { return Answered(5); }));
  EXPECT_THAT(Sent(), ElementsAre(1, 2, 5));
}

TEST_F(TrackerTest, RestartsAForgottenSessionWhereItWasTracked) {
  SubmitAndAwait(1);
  server.FailNext({grpc::NOT_FOUND});
  SubmitAndAwait(7);
  EXPECT_EQ(server.seen().resets.at(1).gaussian().mean().x_m(), 11);
  // The odometry of that pose goes first, so the filter sees the 6 m driven since.
  EXPECT_THAT(Sent(), ElementsAre(1, 7, 1, 7));
  EXPECT_GT(server.seen().updates[3].sequence(), server.seen().updates[2].sequence());
}

TEST_F(TrackerTest, RestartsAForgottenSessionOnAllItsFloorsWithTheTrackedOneFirst) {
  v1::ResetRequest reset;
  SetMaps({{"cellar", "ground", "attic"}}, reset);
  tracker.Reset(reset);
  server.With([](auto& script) { script.map = "attic"; });
  SubmitAndAwait(1);
  server.FailNext({grpc::NOT_FOUND});
  SubmitAndAwait(2);
  EXPECT_THAT(MapsOf(server.seen().resets.at(1)), ElementsAre("attic", "ground", "cellar"));
}

TEST_F(TrackerTest, DropsARefusedUpdateAndGoesOn) {
  SubmitAndAwait(1);
  server.FailNext({grpc::INVALID_ARGUMENT});
  Submit(2);
  ASSERT_TRUE(test::Eventually([&] { return absl::IsInvalidArgument(tracker.status()); }));
  SubmitAndAwait(3);
  EXPECT_THAT(Sent(), ElementsAre(1, 2, 3));
  EXPECT_FALSE(tracker.Submit({}).ok());
}

TEST_F(TrackerTest, HasNoFixAcrossAnOdometryRestartOrAReset) {
  SubmitAndAwait(1);
  Stall(true);
  Submit(2, /*odometry_epoch=*/1);
  EXPECT_FALSE(tracker.Locate({}));
  Stall(false);
  ASSERT_TRUE(test::Eventually([&] { return Answered(2); }));

  v1::ResetRequest upstairs;
  upstairs.set_map("upstairs");
  tracker.Reset(upstairs);
  EXPECT_FALSE(tracker.Locate({}));
  SubmitAndAwait(3, /*odometry_epoch=*/1);
  EXPECT_EQ(server.seen().resets.back().map(), "upstairs");
}

TEST_F(TrackerTest, YieldsToAnotherWriterButFollowsAnOperator) {
  SubmitAndAwait(1);
  server.With([](auto& script) {
    script.epoch = 5;
    script.sequence = 40;
  });
  for (int i = 0; i < 25; ++i) {
    Submit(2);
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
  EXPECT_TRUE(Answered(1));

  server.With([](auto& script) {
    script.epoch = 6;
    script.sequence = 0;
  });
  EXPECT_TRUE(test::Eventually([&] {
    Submit(3);
    return Answered(3);
  }));
  EXPECT_EQ(server.seen().resets.size(), 1);
}

}  // namespace
}  // namespace fleetloc::client
