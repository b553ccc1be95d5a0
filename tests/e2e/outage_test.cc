#include <optional>
#include <thread>

#include "client/sdk/tracker.h"
#include "proto/convert.h"
#include "tests/e2e/drive.h"
#include "tests/support/checks.h"
#include "tests/support/link.h"

namespace fleetloc::test {
namespace {

// A robot with a tracker, behind a link to a real server.
class OutageTest : public testing::Test {
 protected:
  void Start(std::vector<std::string> server_flags) {
    server.emplace(std::move(server_flags));
    link.emplace(server->address());
    LoadTheMap();
    v1::ResetRequest reset;
    reset.set_session("robot");
    reset.set_map("office");
    *reset.mutable_gaussian()->mutable_mean() = ToProto(drive.truth[0]);
    tracker.emplace(Must(client::Client::Connect({.address = link->address()})), reset);
    for (int i = 0; i < 10; ++i) ScanAndExpectTracking();
  }

  void LoadTheMap() {
    Must(Must(client::Client::Connect({.address = server->address()}))
             .LoadMap("office", drive.content));
  }

  void Scan() { Must(tracker->Submit(drive.requests[++step].update())); }

  std::optional<client::Fix> Locate() {
    return tracker->Locate(FromProto(drive.requests[step].update().odometry()));
  }

  void ScanAndExpectTracking() {
    Scan();
    ASSERT_TRUE(Eventually([&] {
      return Locate() && Locate()->estimate.stamp_s() == drive.requests[step].update().stamp_s();
    })) << tracker->status();
    EXPECT_EQ(Locate()->estimate.state(), v1::STATE_TRACKING) << "step " << step;
    EXPECT_LT(Distance(Locate()->map_from_base, drive.truth[step]), 0.1) << "step " << step;
  }

  const Drive drive{60};
  int step = -1;
  std::optional<ServerProcess> server;
  std::optional<Link> link;
  std::optional<client::Tracker> tracker;
};

TEST_F(OutageTest, ALinkCutOfFiveSecondsLosesNoRobot) {
  Start({});
  link->Cut();
  for (int i = 0; i < 34; ++i) {
    Scan();
    std::this_thread::sleep_for(std::chrono::milliseconds(150));
    ASSERT_LT(Distance(Locate().value().map_from_base, drive.truth[step]), 0.6);
  }
  EXPECT_EQ(Locate()->state, v1::STATE_ODOMETRY_ONLY);
  EXPECT_GT(Locate()->age_s, 5);

  link->Restore();
  ScanAndExpectTracking();
  // The backlog was dropped: of the cut's scans, at most the one under way arrived.
  const client::Client direct = Must(client::Client::Connect({.address = server->address()}));
  EXPECT_THAT(Must(direct.GetRecording("robot")), testing::SizeIs(testing::Le(1 + 10 + 2)));
}

TEST_F(OutageTest, ARobotOutlivesAServerThatForgetsEverything) {
  Start({"--state", ":memory:"});
  server->Kill();
  for (int i = 0; i < 20; ++i) Scan();
  server->Restart();
  LoadTheMap();
  ScanAndExpectTracking();
}

}  // namespace
}  // namespace fleetloc::test
