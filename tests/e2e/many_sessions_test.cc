#include <future>
#include <latch>

#include "absl/strings/str_cat.h"
#include "client/sdk/session.h"
#include "proto/convert.h"
#include "tests/e2e/drive.h"
#include "tests/support/checks.h"

namespace fleetloc::test {
namespace {

constexpr int kSessions = 50;
constexpr int kScansEach = 20;

// Every reply, to the bit. Each robot has its own stretch and seed; some search, and some have
// enough particles for the server to split them across threads.
std::string RepliesOfRobot(const std::string& address, const Drive& drive, int robot,
                           std::latch* start) {
  if (start != nullptr) start->arrive_and_wait();
  v1::ResetRequest reset;
  reset.set_session(absl::StrCat("robot-", robot));
  reset.set_map("office");
  reset.set_seed(robot);
  if (robot % 10 != 0) *reset.mutable_gaussian()->mutable_mean() = ToProto(drive.truth[robot]);
  if (robot % 10 == 1) reset.mutable_options()->mutable_particles()->set_min_count(20000);
  client::Session session =
      Must(client::Session::Start(Must(client::Client::Connect({.address = address})), reset));
  std::string replies;
  for (int i = robot; i < robot + kScansEach; ++i) {
    v1::UpdateRequest update = drive.requests[i].update();
    replies += Must(session.Update(update)).SerializeAsString();
  }
  return replies;
}

void LoadOffice(const ServerProcess& server, const Drive& drive) {
  OutputOf(Fleetloc({"map", "load", drive.map, "--name", "office", "--server", server.address()}));
}

TEST(ManySessionsTest, EachGivesWhatItGivesAloneAtAnyThreadCount) {
  const Drive drive(kSessions + kScansEach);
  std::vector<std::string> alone(kSessions);
  const ServerProcess quiet({"--threads", "1"});
  LoadOffice(quiet, drive);
  for (int i = 0; i < kSessions; ++i) alone[i] = RepliesOfRobot(quiet.address(), drive, i, nullptr);

  for (const char* threads : {"1", "2", "7"}) {
    const ServerProcess busy({"--threads", threads});
    LoadOffice(busy, drive);
    std::latch start(kSessions);
    std::vector<std::future<std::string>> together(kSessions);
    for (int i = 0; i < kSessions; ++i) {
      together[i] = std::async(std::launch::async,
                               [&, i] { return RepliesOfRobot(busy.address(), drive, i, &start); });
    }
    for (int i = 0; i < kSessions; ++i) {
      EXPECT_TRUE(together[i].get() == alone[i]) << "robot " << i << ", threads " << threads;
    }
  }
}

TEST(ManySessionsTest, TheLoadCommandDrivesRobotsAndLeavesNoSession) {
  const ServerProcess server;
  const auto figures =
      FiguresOf(Fleetloc({"load", "--robots", "4", "--searchers", "1", "--watchers", "2", "--beams",
                          "90", "--duration", "1", "--json", "--server", server.address()}));
  EXPECT_EQ(figures.at("updates") + figures.at("skipped"), 40);
  EXPECT_EQ(figures.at("errors"), 0);
  EXPECT_EQ(figures.at("searches"), 1);
  EXPECT_LT(figures.at("median_error_cm"), 25);
  EXPECT_EQ(OutputOf(Fleetloc({"session", "list", "--json", "--server", server.address()})),
            "{}\n");
}

}  // namespace
}  // namespace fleetloc::test
