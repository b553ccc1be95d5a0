#include <algorithm>
#include <csignal>
#include <iostream>
#include <regex>

#include "fleetloc/v1/localization.grpc.pb.h"
#include "grpcpp/channel.h"
#include "tests/server/harness.h"
#include "tests/server_support/redis.h"
#include "tests/support/checks.h"

namespace fleetloc::test {
namespace {

using Clock = std::chrono::steady_clock;
using testing::HasSubstr;

// A belief stream that is opened and never read.
class StalledWatcher {
 public:
  StalledWatcher(const ServerProcess& server, const std::string& session)
      : stub_(Must(client::OpenChannel({.address = server.address()}))) {
    v1::GetBeliefRequest request;
    request.set_session(session);
    request.set_max_particles(1'000'000);
    request.set_include_scan(true);
    reader_ = stub_.GetBelief(&context_, request);
  }
  ~StalledWatcher() {
    context_.TryCancel();
    reader_->Finish();
  }

 private:
  v1::LocalizationService::Stub stub_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReader<v1::GetBeliefResponse>> reader_;
};

class OperationTest : public testing::Test {
 protected:
  OperationTest() { Must(client_.LoadMap(kOffice, OfficeMap())); }

  bool Shows(const std::string& sample) const {
    return Eventually([&] { return absl::StrContains(metrics_.Scrape(), sample + "\n"); });
  }

  // Returns the median time of a call.
  double Drive(OfficeRobot& robot, int scans) const {
    std::vector<double> times_s;
    for (int i = 0; i < scans; ++i) {
      const v1::UpdateRequest request = robot.NextUpdate();
      const auto start = Clock::now();
      Must(client_.Update(request));
      times_s.push_back(SecondsSince(start));
    }
    std::ranges::sort(times_s);
    return times_s[scans / 2];
  }

  double ResidentMegabytes() {
    const std::string status =
        Slurp("/proc/" + std::to_string(server_.process().pid()) + "/status");
    return std::stod(status.substr(status.find("RssAnon:") + 8)) / 1024;
  }

  const MetricsPort metrics_;
  ServerProcess server_{
      {"--metrics", metrics_.address(), "--max-watchers", "2", "--idle-timeout-s", "2"}};
  const client::Client client_ = ClientOf(server_);
  OfficeRobot robot_{"r"};
};

TEST_F(OperationTest, MetricsCountAndAreThoseThatTheAlertsUse) {
  Must(client_.Reset(robot_.ResetRequest()));
  const StalledWatcher keeps_it_in_memory(server_, "r");
  Drive(robot_, 5);
  client_.GetSession("nobody").IgnoreError();
  EXPECT_TRUE(Shows(R"(fleetloc_sessions{state="tracking"} 1)"));
  EXPECT_TRUE(Shows(R"(fleetloc_calls_total{code="OK",method="Update"} 5)"));
  EXPECT_TRUE(Shows(R"(fleetloc_calls_total{code="NOT_FOUND",method="GetSession"} 1)"));

  const std::string alerts = Slurp(FLEETLOC_SOURCE_DIR "/deploy/prometheus/alerts.yaml");
  const std::regex metric("fleetloc_\\w+");
  int found = 0;
  for (std::sregex_iterator name(alerts.begin(), alerts.end(), metric), end; name != end; ++name) {
    EXPECT_THAT(metrics_.Scrape(), HasSubstr("\n" + name->str()));
    ++found;
  }
  EXPECT_GT(found, 4);
}

TEST_F(OperationTest, AWatcherThatNeverReadsHoldsUpNeitherUpdatesNorShutdown) {
  v1::ResetRequest reset = robot_.ResetRequest();
  reset.mutable_options()->mutable_particles()->set_min_count(5000);
  Must(client_.Reset(reset));
  const double alone_s = Drive(robot_, IsSoak() ? 1000 : 1);

  const StalledWatcher first(server_, "r");
  const StalledWatcher second(server_, "r");
  ASSERT_TRUE(Shows(R"(fleetloc_quota_used{quota="watchers"} 2)"));
  EXPECT_THAT(client_.GetMap(kOffice).status(),
              FailsWith(absl::StatusCode::kResourceExhausted, "--max-watchers"));
  // At 80 kB a belief, more than the buffers on the way can take.
  Drive(robot_, 200);
  const double watched_s = Drive(robot_, IsSoak() ? 1000 : 1);
  if (IsSoak()) {
    std::cout << "median update: " << alone_s << " s alone, " << watched_s << " s watched\n";
    EXPECT_LT(watched_s, 1.5 * alone_s);
  }
  server_.process().Signal(SIGTERM);
  EXPECT_EQ(server_.process().Wait().exit_code, 0);
}

TEST_F(OperationTest, AFloorChangeIsOneQuickCall) {
  v1::Map upstairs = OfficeMap();
  upstairs.add_landmarks();
  Must(client_.LoadMap("upstairs", upstairs));
  const Traffic traffic({.address = server_.address()}, IsSoak() ? 100 : 2);
  double longest_s = 0;
  for (int change = 0; change < (IsSoak() ? 100 : 2); ++change) {
    const auto start = Clock::now();
    const auto reset = Must(client_.Reset(robot_.ResetRequest(change % 2 ? "upstairs" : kOffice)));
    robot_.set_epoch(reset.epoch());
    EXPECT_TRUE(robot_.IsTrackedBy(Must(client_.Update(robot_.NextUpdate())).estimate()));
    longest_s = std::max(longest_s, SecondsSince(start));
  }
  EXPECT_EQ(Must(client_.GetSession("r")).summary().map(), "upstairs");
  if (IsSoak()) {
    std::cout << "longest floor change, to the first pose: " << longest_s << " s\n";
    EXPECT_LT(longest_s, 0.1);
  }
}

TEST_F(OperationTest, SessionsComeAndGoAndLeaveNothingBehind) {
  const auto start = Clock::now();
  const double duration_s = IsSoak() ? 600 : 1;
  // The peak of each fifth of the run.
  std::vector<double> megabytes(5);
  int visits = 0;
  for (; SecondsSince(start) < duration_s; ++visits) {
    const client::Client client = ClientOf(server_);
    const bool stays = visits % 2 == 0;
    OfficeRobot robot(std::to_string(stays ? visits % 200 : visits), visits);
    v1::ResetRequest reset = robot.ResetRequest();
    if (visits % 8 == 0) reset.clear_prior();
    robot.set_epoch(Must(client.Reset(reset)).epoch());
    {
      const StalledWatcher watcher(server_, robot.name());
      for (int scan = 0; scan < 30; ++scan) Must(client.Update(robot.NextUpdate()));
    }
    if (!stays) Must(client.DeleteSession(robot.name()));
    double& peak = megabytes[std::min(4.0, 5 * SecondsSince(start) / duration_s)];
    peak = std::max(peak, ResidentMegabytes());
    std::this_thread::sleep_for(std::chrono::milliseconds(150));
  }
  for (const std::string quota : {"sessions", "watchers", "queued_calls"}) {
    EXPECT_TRUE(Shows("fleetloc_quota_used{quota=\"" + quota + "\"} 0"));
  }
  if (IsSoak()) {
    std::cout << visits << " sessions; peak MB: " << testing::PrintToString(megabytes) << '\n';
    EXPECT_LT(megabytes[4], 1.1 * megabytes[1]);
  }
}

TEST(DrainTest, EndsStreamsAndStoresTheLastUpdate) {
  ServerProcess server({"--checkpoint-interval-s", "3600"});
  const client::Client client = ClientOf(server);
  OfficeRobot robot("r");
  Must(client.LoadMap(kOffice, OfficeMap()));
  Must(client.Reset(robot.ResetRequest()));
  for (int scan = 0; scan < 7; ++scan) Must(client.Update(robot.NextUpdate()));

  const absl::Status end = client.WithPatience({.retry_for = {}}).WatchFleet({}, [&](const auto&) {
    server.process().Signal(SIGTERM);
    return true;
  });
  EXPECT_THAT(end, FailsWith(absl::StatusCode::kUnavailable, "shutting down"));
  EXPECT_EQ(server.process().Wait().exit_code, 0);
  server.Restart();
  EXPECT_EQ(Must(client.GetSession("r")).summary().sequence(), 7);
}

TEST(SettingsTest, ComeFromFlagFileAndEnvironmentInThatOrder) {
  const TempFolder folder;
  const std::string file = folder.Write("server.yaml", "\xEF\xBB\xBFmax_maps: 2  # few\r\n");
  const auto map_limit = [&](std::vector<std::string> flags) {
    flags.insert(flags.begin(), {"env", "FLEETLOC_SERVER_MAX_MAPS=3", Program("fleetloc-server"),
                                 "--listen", "127.0.0.1:0", "--state", ":memory:"});
    Process server(flags);
    const client::Client client = ClientOf({.address = server.AwaitLine("listening on ")});
    int loaded = 0;
    while (client.LoadMap(std::to_string(loaded), BeaconMap(0)).ok()) ++loaded;
    return loaded;
  };
  EXPECT_EQ(map_limit({"--config", file, "--max-maps", "1"}), 1);
  EXPECT_EQ(map_limit({"--config", file}), 2);
  EXPECT_EQ(map_limit({}), 3);
  // With the line ends of an old Mac, and the no-break space of a web page.
  EXPECT_EQ(map_limit({"--config", folder.Write("pasted.yaml",
                                                "# few\rmax-maps:\xC2\xA0"
                                                "4\r")}),
            4);
}

TEST(SettingsTest, WrongOnesAreNamed) {
  const TempFolder folder;
  const ServerProcess running;
  const auto complaint = [](std::vector<std::string> flags) {
    flags.insert(flags.end(), {"--state", ":memory:"});
    const Outcome outcome = FleetlocServer(flags);
    EXPECT_NE(outcome.exit_code, 0);
    return outcome.err;
  };
  EXPECT_THAT(complaint({"--config", folder.Write("a", "max-mpas: 2\n")}),
              HasSubstr("/a: line 1: max-mpas is not a setting"));
  EXPECT_THAT(complaint({"--config", folder.Write("c", "{threads: 1},\n")}),
              HasSubstr("/c: line 1: not valid YAML"));
  EXPECT_THAT(complaint({"--config", folder.Write("d", "threads:\n")}),
              HasSubstr("threads is missing"));
  EXPECT_THAT(complaint({"--config", folder.Write("b", "threads: 1\nthreads: 2\n")}),
              HasSubstr("line 2: threads is set twice"));
  EXPECT_THAT(complaint({"--threads", "-1"}), HasSubstr("--threads"));
  EXPECT_THAT(complaint({"--listen", "50051"}), HasSubstr("HOST:PORT"));
  EXPECT_THAT(complaint({"--listen", running.address()}), HasSubstr("in use"));
  EXPECT_THAT(complaint({"--credentials", folder.path()}), HasSubstr("tokens"));
}

}  // namespace
}  // namespace fleetloc::test
