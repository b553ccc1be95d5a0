#include "server/store/store.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>

#include <csignal>
#include <fstream>

#include "absl/cleanup/cleanup.h"
#include "tests/server_support/redis.h"
#include "tests/support/checks.h"

namespace fleetloc::server {
namespace {

using absl::StatusCode;
using test::FailsWith;
using test::Must;

constexpr Table kTable = Table::kSessions;

class StoreTest : public testing::TestWithParam<bool> {
 protected:
  std::unique_ptr<Store> Open() {
    if (!GetParam()) return Must(OpenSqliteStore(folder_ / "state"));
    if (!redis_) redis_.emplace();
    return Must(OpenRedisStore(redis_->url()));
  }

  test::TempFolder folder_;
  std::optional<test::RedisProcess> redis_;
};

INSTANTIATE_TEST_SUITE_P(, StoreTest, testing::Bool(),
                         [](const auto& kind) { return kind.param ? "Redis" : "Sqlite"; });

TEST_P(StoreTest, KeepsAnyBytesInSeparateTables) {
  const Row row{"a'; DROP \r\n{b}", NewGeneration(), std::string("\0\xff", 2), "body"};
  Must(Open()->Put(kTable, {row}));

  const auto store = Open();
  EXPECT_THAT(Must(store->Get(kTable, row.key)),
              testing::FieldsAre(row.key, row.generation, row.summary, row.body));
  EXPECT_THAT(Must(store->List(kTable)),
              testing::ElementsAre(testing::FieldsAre(row.key, row.generation, row.summary, "")));
  EXPECT_EQ(Must(store->Get(Table::kMaps, row.key)).generation, kNoRow);

  Must(store->Put(kTable, {{row.key, 1, "", "tombstone"}, row.generation}));
  EXPECT_THAT(Must(store->List(kTable)), testing::IsEmpty());
  EXPECT_THAT(Must(store->Get(kTable, row.key)), testing::FieldsAre(row.key, 1, "", "tombstone"));
  Must(store->Erase(kTable, row));
  EXPECT_EQ(Must(store->Get(kTable, row.key)).generation, 1);
  Must(store->Erase(kTable, {row.key, 1}));
  EXPECT_EQ(Must(store->Get(kTable, row.key)).generation, kNoRow);
}

TEST_P(StoreTest, FencesOffAnEarlierOwner) {
  const auto store = Open();
  const std::vector<Write> writes = {
      {{"a", 1, "", "first"}},         {{"a", 2, "", "rival"}}, {{"a", 1, "", "first again"}},
      {{"a", 2, "", "takes over"}, 1}, {{"a", 1, "", "stale"}}, {{"a", 3, "", "stale claim"}, 1},
      {{"lost", 4, "", "back"}, 3}};
  EXPECT_THAT(Must(store->Commit(kTable, writes, Durability::kSurvivesCrash)),
              testing::ElementsAre(true, false, true, true, false, false, true));
  EXPECT_EQ(Must(store->Get(kTable, "a")).body, "takes over");
}

TEST(SealTest, NoFlippedBitChangesTheValueUnnoticed) {
  const std::string value = "a belief, a belief, a belief";
  const std::string sealed = Seal(value);
  ASSERT_EQ(Must(Unseal(sealed)), value);
  for (size_t bit = 0; bit < 8 * sealed.size(); ++bit) {
    std::string damaged = sealed;
    damaged[bit / 8] ^= 1 << bit % 8;
    EXPECT_EQ(Unseal(damaged).value_or(value), value);
  }
  EXPECT_FALSE(Unseal("").ok());
}

TEST(SqliteStoreTest, RefusesAFileItCannotTrustAndLeavesItAlone) {
  struct Damage {
    size_t offset;
    std::string bytes;
    StatusCode code;
    const char* message;
  };
  // The offsets are those of SQLite's file header, and of its second page.
  for (const Damage& damage :
       std::vector<Damage>{{0, "not a database", StatusCode::kDataLoss, "fleetloc.db"},
                           {4096, std::string(100, '\xff'), StatusCode::kDataLoss, "backup"},
                           {63, "\x09", StatusCode::kFailedPrecondition, "format version 9"},
                           {68, "else", StatusCode::kFailedPrecondition, "another program"}}) {
    const test::TempFolder folder;
    Must(Must(OpenSqliteStore(folder.path()))->Put(kTable, {{"a", 1}}));
    std::string file = test::Slurp(folder / "fleetloc.db");
    folder.Write("fleetloc.db", file.replace(damage.offset, damage.bytes.size(), damage.bytes));

    EXPECT_THAT(OpenSqliteStore(folder.path()).status(), FailsWith(damage.code, damage.message));
    EXPECT_TRUE(test::Slurp(folder / "fleetloc.db") == file);
  }
}

TEST(SqliteStoreTest, AWriteThatDoesNotFitDestroysNothing) {
  const test::TempFolder folder;
  const auto store = Must(OpenSqliteStore(folder.path()));
  Must(store->Put(kTable, {{"a", 1, "", "small"}}));
  const Write large{{"a", 1, "", std::string(4 << 20, 'x')}};

  rlimit roomy{};
  getrlimit(RLIMIT_FSIZE, &roomy);
  const rlimit tight{1 << 20, roomy.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  const absl::Status status = store->Put(kTable, large);
  setrlimit(RLIMIT_FSIZE, &roomy);

  EXPECT_THAT(status.ToString(), testing::HasSubstr("fleetloc.db: disk"));
  EXPECT_EQ(Must(store->Get(kTable, "a")).body, "small");
  EXPECT_TRUE(store->Put(kTable, large).ok());
}

TEST(SqliteStoreTest, OpensAgainOnAFullDisk) {
  const test::TempFolder disk;
  if (unshare(CLONE_NEWNS) != 0 ||
      mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
      mount("tmpfs", disk.path().c_str(), "tmpfs", 0, "size=1m") != 0) {
    GTEST_SKIP() << "only root can make a small disk";
  }
  const absl::Cleanup unmount = [&] { umount(disk.path().c_str()); };
  Must(Must(OpenSqliteStore(disk / "state"))->Put(kTable, {{"a", 1, "", "kept"}}));
  std::ofstream(disk / "junk") << std::string(2 << 20, 'x');

  const auto store = Must(OpenSqliteStore(disk / "state"));
  EXPECT_EQ(Must(store->Get(kTable, "a")).body, "kept");
  EXPECT_THAT(store->Put(kTable, {{"b", 1}}), FailsWith(StatusCode::kResourceExhausted, "full"));
  std::filesystem::remove(disk / "junk");
  EXPECT_TRUE(store->Put(kTable, {{"b", 1}}).ok());
}

TEST(RedisStoreTest, LogsInAndNeverShowsThePassword) {
  test::RedisProcess redis({"--requirepass", "p@ss word"});
  const std::string place = "@127.0.0.1:" + std::to_string(redis.port());
  EXPECT_TRUE(OpenRedisStore("redis://:p%40ss%20word" + place + "/3").ok());
  for (const std::string& url : {"redis://:secret" + place, "http://:secret" + place}) {
    const absl::Status status = OpenRedisStore(url).status();
    EXPECT_FALSE(status.ok());
    EXPECT_FALSE(absl::StrContains(status.message(), "secret"));
  }
}

TEST(RedisStoreTest, LosesNothingAcknowledgedOnARedisAsItComes) {
  test::RedisProcess redis({"--appendonly", "no"});
  const auto restarted = [&] {
    redis.Kill();
    redis.Restart();
    return Must(OpenRedisStore(redis.url()));
  };
  Must(restarted()->Put(kTable, {{"a", 1, "", "kept"}}));
  EXPECT_EQ(Must(restarted()->Get(kTable, "a")).body, "kept");
}

TEST(RedisStoreTest, RefusesARedisThatIsACache) {
  const test::RedisProcess redis({"--maxmemory", "4mb", "--maxmemory-policy", "allkeys-lru"});
  EXPECT_THAT(OpenRedisStore(redis.url()).status(),
              FailsWith(StatusCode::kFailedPrecondition, "noeviction"));
}

TEST(RedisStoreTest, SaysWhenRedisIsGoneOrFullAndReconnects) {
  test::RedisProcess redis({"--maxmemory", "4mb"});
  const auto store = Must(OpenRedisStore(redis.url()));
  Must(store->Put(kTable, {{"a", 1, "", "kept"}}));
  EXPECT_THAT(store->Put(kTable, {{"a", 1, "large", std::string(5 << 20, 'x')}}),
              FailsWith(StatusCode::kResourceExhausted, "maxmemory"));

  redis.Kill();
  EXPECT_THAT(store->Get(kTable, "a").status(), FailsWith(StatusCode::kUnavailable, "Redis at"));
  EXPECT_FALSE(store->reachable());
  redis.Restart();
  ASSERT_TRUE(test::Eventually([&] { return store->Get(kTable, "a").ok(); }));
  EXPECT_EQ(Must(store->Get(kTable, "a")).body, "kept");
}

}  // namespace
}  // namespace fleetloc::server
