#include <unistd.h>

#include <format>

#include "absl/strings/str_split.h"
#include "net/listener.h"
#include "tests/server/harness.h"
#include "tests/support/checks.h"

namespace fleetloc::test {
namespace {

std::string RefusalOf(const std::string& url) {
  const Outcome outcome = FleetlocServer({"--listen", "127.0.0.1:0", "--redis", url});
  EXPECT_EQ(outcome.exit_code, 1);
  return outcome.err;
}

bool Reports(const RedisProcess& redis, const std::string& text) {
  return redis.Command({"INFO", "everything"}).contains(text);
}

void Follow(const RedisProcess& replica, const RedisProcess& primary) {
  primary.Command({"CONFIG", "SET", "repl-diskless-sync-delay", "0"});
  replica.Command({"REPLICAOF", "127.0.0.1", std::to_string(primary.port())});
  ASSERT_TRUE(Eventually([&] { return Reports(primary, "state=online"); }));
}

TEST(RedisTest, WritesGoOnAfterAFailoverBehindOneAddress) {
  const RedisProcess first;
  const RedisProcess second;
  Follow(second, first);
  const TempFolder folder;
  const int port = FreePort();
  // It leaves old connections where they are.
  Process proxy({"/usr/sbin/haproxy", "-n", "50", "-f",
                 folder.Write("haproxy.cfg", std::format(R"(
listen redis
  bind 127.0.0.1:{}
  timeout connect 10s
  timeout client 1h
  timeout server 1h
  option tcp-check
  tcp-check send "INFO replication\r\nQUIT\r\n"
  tcp-check expect string role:master
  default-server check inter 100ms rise 1 fall 1
  timeout check 10s
  server first 127.0.0.1:{}
  server second 127.0.0.1:{}
)",
                                                         port, first.port(), second.port()))});
  ASSERT_TRUE(Eventually([&] { return proxy.err().contains("second is DOWN"); })) << proxy.err();
  const MetricsPort metrics;
  const ServerProcess server(
      {"--redis", std::format("redis://127.0.0.1:{}", port), "--metrics", metrics.address()});
  const client::Client client = ClientOf(server);
  Must(client.LoadMap(kOffice, OfficeMap()));
  const Traffic traffic({.address = server.address()}, 2);

  // For a while there is no primary at all.
  first.Command({"REPLICAOF", "127.0.0.1", std::to_string(second.port())});
  EXPECT_TRUE(Eventually([&] { return metrics.Value("fleetloc_store_reachable") == 0; }));
  second.Command({"REPLICAOF", "NO", "ONE"});

  EXPECT_TRUE(client.Reset(OfficeRobot("newcomer").ResetRequest()).ok());
  EXPECT_EQ(second.Command({"HEXISTS", "fleetloc:sessions:summary", "newcomer"}), "1\n");
  EXPECT_EQ(metrics.Value("fleetloc_store_reachable"), 1);
  EXPECT_TRUE(traffic.AllAreTracked()) << traffic.record().refusal;
}

TEST(RedisTest, OneThatIsLoadingIsWaitedForAndGetsNoSnapshots) {
  RedisProcess redis(
      {"--key-load-delay", "300", "--loading-process-events-interval-bytes", "1024"});
  redis.Command({"EVAL", "for i = 1, 8000 do redis.call('SET', 'other:' .. i, i) end", "0"});
  redis.Command({"BGREWRITEAOF"});
  ASSERT_TRUE(Eventually([&] { return Reports(redis, "aof_rewrite_in_progress:0"); }));
  const ServerProcess running({"--redis", redis.url()});
  Must(ClientOf(running).LoadMap(kOffice, OfficeMap()));

  redis.Kill();
  std::optional<ServerProcess> late;
  redis.Restart(/*meanwhile=*/[&] {
    ASSERT_TRUE(Eventually([&] { return Reports(redis, "\nloading:1"); }));
    late.emplace(std::vector<std::string>{"--redis", redis.url()});
  });
  EXPECT_TRUE(ClientOf(running).Reset(OfficeRobot("a").ResetRequest()).ok());
  EXPECT_TRUE(ClientOf(*late).Reset(OfficeRobot("b").ResetRequest()).ok());
  EXPECT_FALSE(Reports(redis, "cmdstat_save") || Reports(redis, "cmdstat_bgsave"));
}

TEST(RedisTest, WritesWaitOutASlowSnapshotAndAreThenOnDisk) {
  RedisProcess redis({"--appendonly", "no"});
  {
    const ServerProcess server({"--redis", redis.url()});
    const client::Client once = ClientOf(server).WithPatience({std::chrono::minutes(2), {}});
    Must(once.LoadMap(kOffice, OfficeMap()));
    Must(once.Reset(OfficeRobot("deleted").ResetRequest()));
    // For each of nine keys or more.
    redis.Command({"CONFIG", "SET", "rdb-key-save-delay", "280000"});
    EXPECT_THAT(redis.Command({"BGSAVE"}), testing::HasSubstr("started"));
    const std::jthread deleter([&] { EXPECT_EQ(once.DeleteSession("deleted"), absl::OkStatus()); });
    EXPECT_EQ(once.Reset(OfficeRobot("kept").ResetRequest()).status(), absl::OkStatus());
  }
  EXPECT_FALSE(Reports(redis, "cmdstat_save"));
  redis.Kill();
  redis.Restart();
  EXPECT_EQ(redis.Command({"HKEYS", "fleetloc:sessions:summary"}), "kept\n");
}

TEST(RedisTest, AHostedOneNeedsAReplicaOrTrust) {
  const RedisProcess hosted({"--appendonly", "no", "--rename-command", "BGSAVE", "hidden"});
  EXPECT_THAT(RefusalOf(hosted.url()), testing::HasSubstr("--trust-redis"));
  const ServerProcess trusting({"--redis", hosted.url(), "--trust-redis"});
  EXPECT_TRUE(ClientOf(trusting).LoadMap("first", BeaconMap(1)).ok());

  const RedisProcess replica;
  Follow(replica, hosted);
  const ServerProcess server({"--redis", hosted.url()});
  Must(ClientOf(server).LoadMap("second", BeaconMap(2)));
  EXPECT_TRUE(Reports(hosted, "cmdstat_wait"));
  EXPECT_EQ(replica.Command({"HLEN", "fleetloc:maps:summary"}), "2\n");
}

TEST(RedisTest, ClusterModeIsRefusedByName) {
  const RedisProcess cluster(
      {"--cluster-enabled", "yes", "--cluster-port", std::to_string(FreePort())});
  EXPECT_THAT(RefusalOf(cluster.url()), testing::HasSubstr("cluster mode"));
}

TEST(RedisTest, VersionSixIsRefusedByName) {
  // Debian has none, so this gives the start of its answer to INFO.
  const auto old = Must(net::Listener::Bind({"127.0.0.1", 0}));
  std::atomic<int> connection = -1;
  old->Start([&](int socket, const std::string& /*peer*/) {
    const std::string info = "# Server\r\nredis_version:6.2.14\r\nredis_mode:standalone\r\n";
    const std::string reply = std::format("${}\r\n{}\r\n", info.size(), info);
    EXPECT_EQ(write(connection = socket, reply.data(), reply.size()), reply.size());
  });
  EXPECT_THAT(RefusalOf(std::format("redis://127.0.0.1:{}", old->port())),
              testing::HasSubstr("version 6.2.14; fleetloc needs Redis 7"));
  close(connection);
}

TEST(RedisTest, TheDocumentedAclIsEnoughAndALesserOneIsRefusedAtOnce) {
  const RedisProcess redis;
  const std::string url = std::format("redis://loc:word@127.0.0.1:{}/2", redis.port());
  const std::string acl = "~fleetloc:* +@read +@write +eval +info +select";
  const auto allow_all_but = [&](const std::string& command) {
    std::vector<std::string> words = {"ACL", "SETUSER", "loc", "reset", "on", ">word"};
    words.append_range(std::vector<std::string>(absl::StrSplit(acl, ' ')));
    words.push_back("-" + command);
    ASSERT_EQ(redis.Command(words), "OK\n");
  };
  for (const char* command :
       {"info", "eval", "select", "set", "hget", "hgetall", "hset", "hdel", "xadd", "xrange"}) {
    allow_all_but(command);
    EXPECT_THAT(RefusalOf(url), testing::HasSubstr(acl)) << command;
  }
  allow_all_but("flushall");
  const ServerProcess server({"--redis", url});
  Must(ClientOf(server).LoadMap(kOffice, OfficeMap()));
  EXPECT_TRUE(ClientOf(server).Reset(OfficeRobot("r").ResetRequest()).ok());
  EXPECT_THAT(Slurp(FLEETLOC_SOURCE_DIR "/docs/operations.md"), testing::HasSubstr(acl));
}

}  // namespace
}  // namespace fleetloc::test
