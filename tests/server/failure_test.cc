#include <array>
#include <csignal>
#include <iostream>

#include "core/base/random.h"
#include "proto/digest.h"
#include "tests/server/harness.h"
#include "tests/server_support/redis.h"
#include "tests/support/checks.h"

namespace fleetloc::test {
namespace {

void ExpectQuickRecovery(const Traffic& traffic) {
  const Traffic::Record record = traffic.record();
  std::cout << "most scans in a row not tracked: " << record.longest_untracked_run
            << "; longest time without a fix: " << record.longest_gap_s << " s\n";
  EXPECT_EQ(record.refusal, absl::OkStatus());
  EXPECT_LT(record.longest_untracked_run, 3);
}

TEST(CrashTest, NothingAcknowledgedIsLostAndRobotsGoOn) {
  ServerProcess server;
  const client::Client client = ClientOf(server);
  Must(client.LoadMap(kOffice, OfficeMap()));
  const Traffic traffic({.address = server.address()}, IsSoak() ? 100 : 8);

  Random random(1);
  int written = 0;
  for (int round = 0; round < (IsSoak() ? 20 : 3); ++round) {
    std::vector<int> maps;
    std::vector<std::pair<int, uint64_t>> resets;
    std::jthread writer([&, hasty = client.WithPatience({.retry_for = {}})] {
      for (;; Pause(0.01)) {
        const std::string name = std::to_string(++written);
        if (!hasty.LoadMap(name, BeaconMap(written)).ok()) return;
        maps.push_back(written);
        v1::ResetRequest request;
        request.set_session(name);
        request.set_map(name);
        const auto reset = hasty.Reset(request);
        if (!reset.ok()) return;
        resets.emplace_back(written, reset->epoch());
      }
    });
    Pause(random.Uniform(0.2, 1.5));
    server.Kill();
    writer.join();
    server.Restart();

    ASSERT_TRUE(traffic.AllAreTracked()) << traffic.record().refusal;
    for (const auto& [number, epoch] : resets) {
      v1::GetBeliefRequest request;
      request.set_session(std::to_string(number));
      EXPECT_EQ(Must(client.GetBelief(request)).epoch(), epoch);
    }
    for (const int number : maps) {
      EXPECT_EQ(MapDigest(Must(client.GetMap(std::to_string(number)))),
                MapDigest(BeaconMap(number)));
      Must(client.DeleteMap(std::to_string(number)));
    }
  }
  ExpectQuickRecovery(traffic);
}

// Three replicas on one Redis, behind HAProxy as deploy/ configures it.
class ClusterTest : public testing::Test {
 protected:
  void SetUp() override {
    const auto loaded = [&] { return client_.LoadMap(kOffice, OfficeMap()).ok(); };
    ASSERT_TRUE(Eventually([&] { return loaded() || !proxy_.running(); }));
    ASSERT_TRUE(proxy_.running()) << proxy_.err();
  }

  ServerProcess Replica() const {
    return ServerProcess({"--redis", redis_.url(), "--credentials", credentials_.folder()});
  }

  Credentials credentials_;
  RedisProcess redis_;
  std::array<ServerProcess, 3> replicas_ = {Replica(), Replica(), Replica()};
  const std::string address_ = "127.0.0.1:" + std::to_string(FreePort());
  Process proxy_{{"env", "PROXY_LISTEN=" + address_, "PROXY_CREDENTIALS=" + credentials_.folder(),
                  "REPLICA_0=" + replicas_[0].address(), "REPLICA_1=" + replicas_[1].address(),
                  "REPLICA_2=" + replicas_[2].address(), "prlimit", "--nofile=1024",
                  "/usr/sbin/haproxy", "-f",
                  std::string(FLEETLOC_SOURCE_DIR) + "/deploy/haproxy.cfg"}};
  const client::Connection connection_ = credentials_.As("admin", address_);
  const client::Client client_ = ClientOf(connection_);
};

TEST_F(ClusterTest, RobotsOutliveAKilledReplicaAndAFrozenOne) {
  const int robots = IsSoak() ? 100 : 12;
  const Traffic traffic(connection_, robots);

  // A replica that owns no session reads them all from the store, where none may ever go back.
  const ServerProcess observer({"--redis", redis_.url()});
  const std::jthread auditor([client = ClientOf(observer)](const std::stop_token& stop) {
    for (std::map<std::string, uint64_t> stored; !stop.stop_requested(); Pause(0.05)) {
      const auto listing = client.ListSessions().value_or(v1::ListSessionsResponse());
      for (const v1::SessionSummary& session : listing.sessions()) {
        EXPECT_LE(std::exchange(stored[session.session()], session.sequence()), session.sequence());
      }
    }
  });
  const auto proxy_says = [&](const std::string& news) {
    return Eventually([&] { return absl::StrContains(proxy_.err(), news); });
  };

  replicas_[0].Kill();
  ASSERT_TRUE(traffic.AllAreTracked()) << traffic.record().refusal;
  replicas_[0].Restart();
  ASSERT_TRUE(proxy_says("replica-0 is UP"));
  ASSERT_TRUE(traffic.AllAreTracked()) << traffic.record().refusal;

  replicas_[1].process().Signal(SIGSTOP);
  ASSERT_TRUE(traffic.AllAreTracked()) << traffic.record().refusal;
  Pause(1.5);
  replicas_[1].process().Signal(SIGCONT);
  ASSERT_TRUE(proxy_says("replica-1 is UP"));
  Pause(1.5);
  ASSERT_TRUE(traffic.AllAreTracked()) << traffic.record().refusal;

  EXPECT_THAT(replicas_[1].process().err(), testing::HasSubstr("session taken over"));
  EXPECT_EQ(Must(client_.ListSessions()).sessions_size(), robots);
  ExpectQuickRecovery(traffic);
  if (IsSoak()) {
    EXPECT_LT(traffic.record().longest_gap_s, 5);
  }
}

TEST_F(ClusterTest, RunningSessionsOutliveRedis) {
  const Traffic traffic(connection_, IsSoak() ? 100 : 6);
  const v1::ResetRequest newcomer = OfficeRobot("newcomer").ResetRequest();
  const client::Client hasty = client_.WithPatience({.retry_for = {}});

  redis_.process().Signal(SIGSTOP);
  EXPECT_THAT(hasty.Reset(newcomer).status(), FailsWith(absl::StatusCode::kUnavailable, "Redis"));
  ASSERT_TRUE(traffic.AllAreTracked()) << traffic.record().refusal;
  redis_.Kill();
  Pause(IsSoak() ? 10 : 1);
  ASSERT_TRUE(traffic.AllAreTracked()) << traffic.record().refusal;

  redis_.Restart();
  EXPECT_TRUE(client_.Reset(newcomer).ok());
  ASSERT_TRUE(traffic.AllAreTracked()) << traffic.record().refusal;
  ExpectQuickRecovery(traffic);
  if (IsSoak()) {
    EXPECT_LT(traffic.record().longest_gap_s, 1);
  }
}

}  // namespace
}  // namespace fleetloc::test
