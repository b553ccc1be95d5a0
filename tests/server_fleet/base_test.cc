#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "server/base/log.h"
#include "server/base/quota.h"
#include "server/base/thread_pool.h"
#include "server/base/turns.h"
#include "tests/support/checks.h"

namespace fleetloc::server {
namespace {

TEST(ThreadPoolTest, LoopsInsideTasksCoverEachIndexOnce) {
  std::vector<std::vector<int>> calls(50, std::vector<int>(37));
  {
    ThreadPool pool(4);
    for (std::vector<int>& counts : calls) {
      pool.Post([&] { pool.ParallelFor(counts.size(), [&](int index) { ++counts[index]; }); });
    }
  }
  EXPECT_THAT(calls, testing::Each(testing::Each(1)));
}

TEST(ThreadPoolTest, ALoopRunsOnSeveralThreadsAtOnce) {
  const ThreadPool pool(3);
  std::atomic<int> arrived = 0;
  pool.ParallelFor(3, [&](int) {
    ++arrived;
    EXPECT_TRUE(test::Eventually([&] { return arrived == 3; }));
  });
}

TEST(ThreadPoolTest, OnlyItsOwnThreadsAreNicer) {
  const int before = getpriority(PRIO_PROCESS, 0);
  int inside = 0;
  ThreadPool(1, Priority::kBackground).Run([&] { inside = getpriority(PRIO_PROCESS, 0); });
  EXPECT_EQ(inside, std::min(before + 10, 19));
  EXPECT_EQ(getpriority(PRIO_PROCESS, 0), before);
}

TEST(ThreadPoolTest, CheapTasksOvertakeDearOnesWithoutStarvingThem) {
  std::string order;
  std::function<void()> cheap;
  {
    ThreadPool pool(1);
    cheap = [&] {
      order += '.';
      if (order.size() < 40) pool.Post(cheap, 1);
    };
    pool.Run([&] {
      pool.Post([&] { order += 'A'; }, 4.5);
      pool.Post([&] { order += 'B'; }, 4.5);
      pool.Post(cheap, 1);
    });
  }
  // In even shares, they would all have had 4.5 after a dozen steps of a third.
  EXPECT_THAT(order, testing::MatchesRegex(R"(\.{10,14}AB\.+)"));
}

TEST(TurnsTest, PassInOrderAndAcrossThreads) {
  Turns turns;
  std::vector<int> order;
  ThreadPool pool(4);
  turns.Take();
  for (int i = 0; i < 200; ++i) {
    turns.TakeThen([&, i] {
      pool.Post([&, i] {
        order.push_back(i);
        turns.Release();
      });
    });
  }
  EXPECT_FALSE(turns.TryTake());
  turns.Release();
  turns.Take();
  EXPECT_EQ(order.size(), 200);
  EXPECT_TRUE(std::ranges::is_sorted(order));
}

TEST(QuotaTest, LeasesShareTheLimitAndGiveItBack) {
  Quota quota(10, "too many");
  Lease first(quota);
  EXPECT_TRUE(first.Reserve(7).ok());
  {
    Lease second(quota);
    EXPECT_THAT(second.Reserve(4), test::FailsWith(absl::StatusCode::kResourceExhausted, "many"));
    EXPECT_TRUE(second.Reserve(3).ok());
    EXPECT_EQ(quota.used(), 10);
  }
  EXPECT_EQ(quota.used(), 7);
}

TEST(QuotaTest, ExtraNeedsLeaveTheLastEighth) {
  Quota quota(80);
  Lease extra(quota, Need::kExtra);
  EXPECT_FALSE(extra.Reserve(71).ok());
  EXPECT_TRUE(extra.Reserve(70).ok());
  EXPECT_TRUE(Lease::Take(quota, 10).ok());
}

TEST(LogTest, TextCannotForgeAFieldOrALine) {
  const std::string name = "a\",\"level\":\"error\n\\\x1b<b>\xC3\xA9";
  const std::string line = FormatLogLine(LogFormat::kJson, LogLevel::kInfo, "m", {{"who", name}});
  EXPECT_THAT(line, testing::EndsWith(R"("level":"info","message":"m",)"
                                      R"("who":"a\",\"level\":\"error\u000a\\\u001b<b>é"})"));
  const std::string text = FormatLogLine(LogFormat::kText, LogLevel::kInfo, "m", {{"who", name}});
  EXPECT_EQ(text.find_first_of("\n\x1b"), std::string::npos);
}

}  // namespace
}  // namespace fleetloc::server
