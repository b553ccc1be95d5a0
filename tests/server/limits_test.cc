#include <sqlite3.h>

#include "grpcpp/create_channel.h"
#include "tests/server/harness.h"
#include "tests/server/unread_calls.h"
#include "tests/support/checks.h"

namespace fleetloc::test {
namespace {

auto IsPast(const char* limit) { return FailsWith(absl::StatusCode::kResourceExhausted, limit); }

TEST(LimitTest, EveryWayOfAskingForParticlesCounts) {
  ServerProcess server({"--max-particles", "10000"});
  const client::Client client = ClientOf(server);
  const sim::World hall = RackHall(110, 40);
  Must(client.LoadMap(kOffice, MapOf(hall)));
  OfficeRobot robot("r", 4, hall);
  v1::ResetRequest reset = robot.ResetRequest();
  reset.clear_prior();
  reset.mutable_options()->mutable_particles()->set_min_count(1'000'000);
  EXPECT_THAT(client.Reset(reset).status(), IsPast("particles.min_count is 1000000"));

  reset.mutable_options()->mutable_particles()->set_min_count(10'000);
  for (const bool refines : {true, false}) {
    reset.mutable_options()->mutable_refinement()->set_enabled(refines);
    Start(client, robot, reset);
    const v1::Diagnostics diagnostics = DriveOn(client, robot, 2).diagnostics();
    EXPECT_GT(diagnostics.hypothesis_count(), 4);
    EXPECT_LE(diagnostics.particle_count(), 10'000);
  }
  auto more = ForSession<v1::SetOptionsRequest>("r");
  more.mutable_options()->mutable_particles()->set_min_count(10'001);
  EXPECT_THAT(client.SetOptions(more).status(), IsPast("--max-particles"));
}

TEST(LimitTest, StoredOptionsPastANewLimitAreRefusedUntilAReset) {
  const TempFolder state;
  OfficeRobot robot("r");
  {
    const ServerProcess generous({"--state", state.path()});
    Must(ClientOf(generous).LoadMap(kOffice, OfficeMap()));
    v1::ResetRequest reset = robot.ResetRequest();
    reset.mutable_options()->mutable_particles()->set_min_count(200'000);
    Start(ClientOf(generous), robot, reset);
  }
  const ServerProcess server({"--state", state.path(), "--max-memory-mb", "32"});
  const client::Client client = ClientOf(server);
  EXPECT_THAT(client.Update(robot.NextUpdate()).status(), IsPast("--max-memory-mb"));
  Start(client, robot);
  EXPECT_TRUE(robot.IsTrackedBy(DriveOn(client, robot, 3)));
}

TEST(LimitTest, ScanTablesArePaidForSharedAndFreed) {
  const MetricsPort metrics;
  ServerProcess server(
      {"--max-memory-mb", "256", "--threads", "2", "--metrics", metrics.address()});
  const client::Client client = ClientOf(server);
  const sim::World hall = RackHall(300, 200);
  Must(client.LoadMap(kOffice, MapOf(hall, 0.05)));
  ASSERT_TRUE(Eventually([&] { return metrics.QuotaUsed("memory_bytes") < 130e6; }));
  const double map_bytes = metrics.QuotaUsed("memory_bytes");
  const auto reset = [&](int number, double sigma_m) {
    v1::ResetRequest request = OfficeRobot(std::to_string(number), 0, hall).ResetRequest();
    request.mutable_options()->mutable_scan()->set_sigma_hit_m(sigma_m);
    return client.Reset(request).status();
  };

  int accepted = 0;
  while (accepted < 20 && reset(accepted, 0.2 + 0.01 * accepted).ok()) ++accepted;
  // A table has a byte for each of 24 million cells.
  EXPECT_THAT(accepted, testing::AllOf(testing::Ge(2), testing::Le((256e6 - map_bytes) / 24e6)));
  EXPECT_THAT(reset(20, 0.5), IsPast("--max-memory-mb"));
  Must(reset(accepted++, 0.2));
  Must(reset(accepted++, v1::ScanOptions().sigma_hit_m()));

  for (int number = 0; number < accepted; ++number)
    Must(client.DeleteSession(std::to_string(number)));
  EXPECT_TRUE(Eventually([&] { return metrics.QuotaUsed("memory_bytes") == map_bytes; }));
  EXPECT_TRUE(reset(20, 0.5).ok());
  ExpectMemoryWithin(256, server);
}

TEST(LimitTest, UnreadRepliesArePaidForAndLeaveRoomForOthers) {
  const int particles = IsSoak() ? 1'000'000 : 100'000;
  const int limit_mb = IsSoak() ? 512 : 96;
  const MetricsPort metrics;
  ServerProcess server({"--max-memory-mb", std::to_string(limit_mb), "--threads", "2", "--metrics",
                        metrics.address()});
  const client::Client client = ClientOf(server);
  Must(client.LoadMap(kOffice, OfficeMap()));
  OfficeRobot greedy("greedy");
  v1::ResetRequest reset = greedy.ResetRequest();
  v1::Options& options = *reset.mutable_options();
  options.mutable_particles()->set_min_count(particles);
  options.mutable_refinement()->set_enabled(false);
  options.mutable_motion()->set_update_min_distance_m(0);
  Start(client, greedy, reset);
  {
    UnreadUpdates unread({.address = server.address()});
    for (int i = 0; i < 60; ++i) {
      v1::UpdateRequest update = greedy.NextUpdate();
      update.set_include_stages(true);
      unread.Send(update);
    }
    const auto ended = [&](const std::string& code) {
      return metrics.Value("fleetloc_calls_total{code=\"" + code + "\",method=\"Update\"}");
    };
    // Calls that are under way together have no order, and one that was overtaken is aborted.
    ASSERT_TRUE(Eventually(
        [&] { return ended("OK") + ended("RESOURCE_EXHAUSTED") + ended("ABORTED") == 60; }));
    EXPECT_GE(ended("RESOURCE_EXHAUSTED"), 1);
    EXPECT_GE(ended("OK"), 1);
    EXPECT_LT(ended("OK") * particles * 48, limit_mb << 20);

    OfficeRobot modest("modest");
    Start(client, modest);
    EXPECT_TRUE(modest.IsTrackedBy(DriveOn(client, modest, 3)));
    Must(client.DeleteSession("modest"));
  }
  Must(client.DeleteSession("greedy"));
  EXPECT_TRUE(Eventually([&] { return metrics.QuotaUsed("memory_bytes") < 4e6; }));
  ExpectMemoryWithin(limit_mb, server);
}

TEST(LimitTest, ARequestThatWouldSwellIsRefusedUnparsed) {
  const ServerProcess server({"--max-memory-mb", "64"});
  const client::Client client = ClientOf(server);
  auto update = ForSession<v1::UpdateRequest>("r");
  update.add_scans()->mutable_ranges_m()->Resize(300'000, 1);
  EXPECT_THAT(client.Update(update).status(),
              FailsWith(absl::StatusCode::kInvalidArgument, "the limit is 1048576"));
  auto watch = ForSession<v1::GetBeliefRequest>("r");
  for (int i = 0; i < 600'000; ++i) watch.add_regions();
  EXPECT_THAT(client.GetBelief(watch).status(), IsPast("--max-memory-mb"));
}

TEST(LimitTest, NoRequestIsUnpacked) {
  const ServerProcess server;
  grpc::ChannelArguments arguments;
  arguments.SetCompressionAlgorithm(GRPC_COMPRESS_GZIP);
  const client::Client client(
      grpc::CreateCustomChannel(server.address(), grpc::InsecureChannelCredentials(), arguments));
  EXPECT_THAT(client.GetSession(std::string(100, 'x')).status(),
              FailsWith(absl::StatusCode::kUnimplemented, "gzip"));
}

TEST(LimitTest, AFloodOfLargeRequestsIsNotBufferedWhole) {
  ServerProcess server({"--max-memory-mb", "64", "--threads", "2"});
  v1::ResetRequest reset = OfficeRobot("r").ResetRequest();
  reset.set_filter_state(std::string(30 << 20, 'x'));
  const client::Client client = ClientOf(server).WithPatience({std::chrono::minutes(2), {}});
  {
    std::vector<std::jthread> senders(16);
    for (std::jthread& sender : senders) {
      sender = std::jthread([&] { EXPECT_FALSE(client.Reset(reset).ok()); });
    }
  }
  EXPECT_TRUE(ClientOf(server).GetCaller().ok());
  ExpectMemoryWithin(64, server);
}

int CountRetiredMaps(const TempFolder& state) {
  sqlite3* database = nullptr;
  sqlite3_open_v2((state / "fleetloc.db").c_str(), &database, SQLITE_OPEN_READONLY, nullptr);
  sqlite3_busy_timeout(database, 60'000);
  int rows = 0;
  const auto count = [](void* total, int, char**, char**) {
    ++*static_cast<int*>(total);
    return SQLITE_OK;
  };
  EXPECT_EQ(sqlite3_exec(database, "SELECT key FROM retired_maps", count, &rows, nullptr),
            SQLITE_OK);
  sqlite3_close(database);
  return rows;
}

TEST(LimitTest, AnIdleSessionExpiresAndItsDeletedMapGoesWithIt) {
  const TempFolder state;
  ServerProcess server({"--state", state.path(), "--expire-after-s", "4"});
  const client::Client client = ClientOf(server);
  Must(client.LoadMap(kOffice, OfficeMap()));
  Must(client.LoadMap("old", BeaconMap(0)));
  const Traffic busy({.address = server.address()}, 1);
  auto idle = ForSession<v1::ResetRequest>("idle");
  idle.set_map("old");
  Must(client.Reset(idle));
  Must(client.DeleteMap("old"));
  EXPECT_EQ(CountRetiredMaps(state), 1);

  EXPECT_TRUE(Eventually([&] { return absl::IsNotFound(client.GetSession("idle").status()); }));
  EXPECT_TRUE(Eventually([&] { return CountRetiredMaps(state) == 0; }));
  EXPECT_THAT(server.process().err(), testing::HasSubstr("session expired"));
  EXPECT_TRUE(busy.AllAreTracked()) << busy.record().refusal;
  EXPECT_EQ(Must(client.Reset(OfficeRobot("idle").ResetRequest())).epoch(), 2);
}

TEST(LimitTest, AListingOfAnySizeReachesAClientWithDefaultLimits) {
  const int sessions = IsSoak() ? 20'000 : 2100;
  const ServerProcess server({"--state", ":memory:", "--idle-timeout-s", "0.01", "--recorder-kb",
                              "0", "--checkpoint-interval-s", "0.1", "--log-level", "error"});
  const client::Client client(
      grpc::CreateChannel(server.address(), grpc::InsecureChannelCredentials()));
  Must(client.LoadMap("yard", BeaconMap(0)));
  std::vector<std::string> names;
  for (int i = 0; i < sessions; ++i) {
    auto reset = ForSession<v1::ResetRequest>(
        names.emplace_back(std::string(120, 'x') + std::to_string(100'000 + i)));
    reset.set_map("yard");
    reset.mutable_options()->mutable_particles()->set_max_count(1);
    Must(client.Reset(reset));
  }
  const auto are_all = [&](const auto& listing) {
    return std::ranges::equal(listing.sessions(), names, {}, &v1::SessionSummary::session);
  };
  const v1::ListSessionsResponse listing = Must(client.ListSessions());
  EXPECT_TRUE(are_all(listing));
  EXPECT_TRUE(!IsSoak() || listing.ByteSizeLong() > 4 << 20);
  Must(client.WatchFleet({}, [&](const v1::WatchFleetResponse& fleet) {
    EXPECT_TRUE(are_all(fleet));
    return false;
  }));
}

}  // namespace
}  // namespace fleetloc::test
