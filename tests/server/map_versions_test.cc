#include <array>
#include <future>
#include <iostream>
#include <ranges>

#include "proto/digest.h"
#include "tests/server/harness.h"
#include "tests/support/checks.h"

namespace fleetloc::test {
namespace {

template <typename Request>
Request ForOffice() {
  Request request;
  request.set_map(kOffice);
  return request;
}

// Two replicas on one Redis, and a map that lacks a rack.
class SharedMapTest : public testing::Test {
 protected:
  explicit SharedMapTest(const std::string& publish_interval_s = "0")
      : replicas_{Replica(publish_interval_s), Replica(publish_interval_s)} {
    Must(clients_[0].LoadMap(kOffice, OfficeMap()));
  }

  ServerProcess Replica(const std::string& publish_interval_s) const {
    return ServerProcess({"--redis", redis_.url(), "--publish-interval-s", publish_interval_s});
  }

  // A robot of its own passes the rack, and is gone.
  void PassTheRack(int replica) {
    OfficeRobot robot("surveyor " + std::to_string(++surveyors_), 0, OfficeWithRack());
    Start(clients_[replica], robot);
    DriveOn(clients_[replica], robot, 50);
    Must(clients_[replica].DeleteSession(robot.name()));
  }

  uint64_t Appeared(int replica) const {
    return Must(clients_[replica].GetMapChanges(kOffice)).changed().appeared();
  }

  RedisProcess redis_;
  std::array<ServerProcess, 2> replicas_;
  const std::array<client::Client, 2> clients_ = {ClientOf(replicas_[0]), ClientOf(replicas_[1])};
  int surveyors_ = 0;
};

TEST_F(SharedMapTest, EvidenceAddsUpAcrossReplicasAndOutlivesThem) {
  PassTheRack(0);
  EXPECT_EQ(Appeared(0), 0);
  PassTheRack(1);
  // Nobody asks the replica that has the second pass.
  ASSERT_TRUE(Eventually([&] { return Appeared(0) > 0; }));
  const uint64_t appeared = Appeared(1);
  for (ServerProcess& replica : replicas_) replica.Restart();
  EXPECT_EQ(Appeared(0), appeared);
}

class ScheduleTest : public SharedMapTest {
 protected:
  ScheduleTest() : SharedMapTest(/*publish_interval_s=*/"1") {}
};

TEST_F(ScheduleTest, OneReplicaPublishesAChangeOnce) {
  for (const int replica : {0, 1}) PassTheRack(replica);
  const auto history = [&] { return Must(clients_[0].GetMapHistory(kOffice)).versions(); };
  ASSERT_TRUE(Eventually([&] { return history().size() > 1; }));
  Pause(2.5);
  ASSERT_EQ(history().size(), 2);
  EXPECT_EQ(history()[1].cause(), v1::MapVersion::CAUSE_SCHEDULE);
  EXPECT_GT(history()[1].changed().appeared(), 0);
}

// The robots drive in rounds, so that every scan is answered and checked on a machine of any speed.
class FleetOnChangingMapTest : public SharedMapTest {
 protected:
  static constexpr int kRobots = 100;

  FleetOnChangingMapTest() {
    const sim::World world = OfficeWithRack();
    for (int number = 0; number < kRobots; ++number) {
      Start(clients_[number % 2], robots_.emplace_back(std::to_string(number), number, world));
    }
    for (int round = 0; round < 5; ++round) {
      for (int number = 0; number < kRobots; ++number) {
        DriveOn(clients_[number % 2], robots_[number], 1);
      }
    }
  }

  const client::Client& ReplicaOf(int number) const {
    return clients_[first_is_up_ ? number % 2 : 1];
  }

  void DriveNextRobot() {
    const int number = scans_++ % kRobots;
    const v1::Estimate estimate = DriveOn(ReplicaOf(number), robots_[number], 1);
    EXPECT_TRUE(robots_[number].IsTrackedBy(estimate))
        << number << ": " << estimate.ShortDebugString();
  }

  template <typename Condition>
  void DriveUntil(Condition condition) {
    ASSERT_TRUE(Eventually([&] {
      for (int i = 0; i < kRobots; ++i) DriveNextRobot();
      return condition();
    }));
  }

  template <typename Call>
  auto DriveDuring(Call call) {
    auto outcome = std::async(std::launch::async, call);
    DriveUntil(
        [&] { return outcome.wait_for(std::chrono::seconds(0)) == std::future_status::ready; });
    return outcome.get();
  }

  void ExpectAllToBeOn(uint32_t version) {
    const v1::MapVersion present = *Must(clients_[1].GetMapHistory(kOffice)).versions().rbegin();
    ASSERT_EQ(present.version(), version);
    // Each session as the replica that runs it has it.
    DriveUntil([&] {
      return std::ranges::all_of(std::views::iota(0, kRobots), [&](int number) {
        const auto session = Must(ReplicaOf(number).GetSession(robots_[number].name()));
        return session.summary().map_digest() == present.digest();
      });
    });
    for (const v1::MapVersion& kept : Must(clients_[1].GetMapHistory(kOffice)).versions()) {
      auto request = ForOffice<v1::GetMapRequest>();
      request.set_version(kept.version());
      EXPECT_EQ(MapDigest(Must(clients_[1].GetMapVersion(request))), kept.digest());
    }
  }

  // Without an append-only file, each of the two writes of a publish waits for a snapshot. Slow
  // snapshots hold the first replica behind the one or the other, where it is killed.
  void KillInPublishAfter(int writes) {
    for (const int replica : {1, 1}) PassTheRack(replica);
    ASSERT_GT(Appeared(1), 0);
    const auto stored = [&] {
      return redis_.Command(
          {"HVALS", writes == 1 ? "fleetloc:retired_maps:generation" : "fleetloc:maps:generation"});
    };
    const std::string before = stored();
    redis_.Command({"CONFIG", "SET", "appendonly", "no", "rdb-key-save-delay", "200000"});
    auto publish = std::async(std::launch::async, [&] {
      return clients_[0]
          .WithPatience({std::chrono::minutes(5), {}})
          .PublishMap(ForOffice<v1::PublishMapRequest>());
    });
    auto written = std::async(std::launch::async,
                              [&] { return Eventually([&] { return stored() != before; }); });
    while (written.wait_for(std::chrono::seconds(0)) != std::future_status::ready) DriveNextRobot();
    EXPECT_TRUE(written.get());
    replicas_[0].Kill();
    first_is_up_ = false;
    EXPECT_TRUE(client::IsTransient(publish.get().status()));
    redis_.Command({"CONFIG", "SET", "appendonly", "yes", "rdb-key-save-delay", "0"});
  }

  void BringBackTheFirst() {
    replicas_[0].Restart();
    first_is_up_ = true;
  }

  std::vector<OfficeRobot> robots_;
  int scans_ = 0;
  bool first_is_up_ = true;
};

TEST_F(FleetOnChangingMapTest, NoScanLeavesTrackingAndNoMixOfVersionsRemains) {
  for (const int replica : {0, 1}) PassTheRack(replica);
  DriveUntil([&] { return Appeared(0) > 0; });
  Must(DriveDuring([&] { return clients_[0].PublishMap(ForOffice<v1::PublishMapRequest>()); }));
  ExpectAllToBeOn(2);
  Must(DriveDuring([&] { return clients_[1].RollBackMap(ForOffice<v1::RollBackMapRequest>()); }));
  ExpectAllToBeOn(3);

  KillInPublishAfter(1);
  ExpectAllToBeOn(3);
  BringBackTheFirst();
  ExpectAllToBeOn(3);
  KillInPublishAfter(2);
  ExpectAllToBeOn(4);
  BringBackTheFirst();
  ExpectAllToBeOn(4);
}

TEST(LargeMapTest, VersionsComeAndGoWithinTheMemoryLimit) {
  const int limit_mb = IsSoak() ? 640 : 128;
  const MetricsPort metrics;
  ServerProcess server({"--max-memory-mb", std::to_string(limit_mb), "--threads", "2", "--metrics",
                        metrics.address()});
  const client::Client client = ClientOf(server);
  sim::World hall = IsSoak() ? RackHall(300, 200) : RackHall(110, 40);
  Must(client.LoadMap(kOffice, MapOf(hall, 0.05)));
  hall.racks.push_back(Rectangle({7, 7.2}, {8, 7.6}));
  std::vector<OfficeRobot> robots = {{"a", 0, hall}, {"b", 0, hall}};
  for (OfficeRobot& robot : robots) {
    Start(client, robot);
    DriveOn(client, robot, 60);
  }
  ASSERT_TRUE(Eventually([&] { return Must(client.GetMapChanges(kOffice)).patches_size() > 0; }));
  const double one_version_bytes = metrics.QuotaUsed("memory_bytes");

  const auto start = std::chrono::steady_clock::now();
  EXPECT_TRUE(Must(client.PublishMap(ForOffice<v1::PublishMapRequest>())).has_version());
  std::cout << "the publish took " << SecondsSince(start) << " s\n";
  for (const uint32_t version : {1, 2, 1, 2, 1}) {
    for (OfficeRobot& robot : robots) EXPECT_TRUE(robot.IsTrackedBy(DriveOn(client, robot, 1)));
    auto request = ForOffice<v1::RollBackMapRequest>();
    request.set_version(version);
    Must(client.RollBackMap(request));
  }
  EXPECT_TRUE(
      Eventually([&] { return metrics.QuotaUsed("memory_bytes") < one_version_bytes + 1e6; }));
  ExpectMemoryWithin(limit_mb, server);
}

TEST(MapTransferTest, TheMovabilityOfALargeMapTravelsInPieces) {
  const ServerProcess server;
  v1::Map map = MapOf(RackHall(110, 100), 0.05);
  std::string& movability = *map.mutable_grid()->mutable_movability();
  ASSERT_GT(map.grid().cells().size(), 4 << 20);
  for (size_t i = 0; i < map.grid().cells().size(); ++i) movability.push_back(i % 101);
  EXPECT_EQ(Must(ClientOf(server).LoadMap("hall", map)).digest(), MapDigest(map));
  EXPECT_EQ(MapDigest(Must(ClientOf(server).GetMap("hall"))), MapDigest(map));
}

}  // namespace
}  // namespace fleetloc::test
