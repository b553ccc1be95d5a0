#include <csignal>
#include <future>
#include <iostream>
#include <list>

#include "grpcpp/generic/generic_stub.h"
#include "tests/server/harness.h"
#include "tests/support/checks.h"
#include "tests/support/socket.h"

namespace fleetloc::test {
namespace {

using std::chrono::milliseconds;
using std::chrono::steady_clock;

// Robots that are switched on together, with no pose, on a large floor of racks.
class Storm {
 public:
  Storm(const ServerProcess& server, milliseconds deadline)
      : client_(ClientOf(server).WithPatience({deadline})) {
    const sim::World hall = RackHall(500, 300);
    const client::Client patient = ClientOf(server);
    Must(patient.LoadMap("hall", MapOf(hall)));
    OfficeRobot model("", 4, hall);
    v1::ResetRequest reset = model.ResetRequest("hall");
    reset.clear_prior();
    for (int i = 0; i < size; ++i) {
      reset.set_session("lost " + std::to_string(i));
      Must(patient.Reset(reset));
      updates_.emplace_back(model.NextUpdate()).set_session(reset.session());
    }
  }
  ~Storm() {
    EXPECT_TRUE(Eventually([&] { return waiting == 0; }));
  }

  void Break() {
    waiting = size;
    for (const v1::UpdateRequest& update : updates_) {
      client_.StartUpdate(update, [this](const auto& /*outcome*/) { --waiting; });
    }
  }

  const int size = IsSoak() ? 200 : 100;
  std::atomic<int> waiting = 0;

 private:
  const client::Client client_;
  std::list<v1::UpdateRequest> updates_;
};

class FairnessTest : public testing::Test {
 protected:
  FairnessTest() { Must(client_.LoadMap(kOffice, OfficeMap())); }

  double Searches() const {
    return metrics_.Value("fleetloc_update_seconds_count{searched=\"true\"}");
  }

  const MetricsPort metrics_;
  ServerProcess server_{{"--threads", "2", "--metrics", metrics_.address()}};
  const client::Client client_ = ClientOf(server_);
};

TEST_F(FairnessTest, AStormOfSearchesHoldsUpNeitherATrackingRobotNorShutdown) {
  Storm storm(server_, std::chrono::minutes(10));
  OfficeRobot robot("r");
  robot.body().SetCrowd(0.4);
  Start(client_, robot);
  DriveOn(client_, robot, 3);

  storm.Break();
  double longest_s = 0;
  int searches = 0;
  int scans = 0;
  for (; IsSoak() ? storm.waiting > storm.size / 2 : searches < 2 && scans < 300; ++scans) {
    // After a gap in its scans, a robot with a poor view has to make sure of its place.
    for (int lost = 0; scans % 10 == 0 && lost < 50; ++lost) robot.NextUpdate();
    const v1::UpdateRequest update = robot.NextUpdate();
    const auto start = steady_clock::now();
    const v1::Estimate estimate = Must(client_.Update(update)).estimate();
    longest_s = std::max(longest_s, SecondsSince(start));
    searches += estimate.diagnostics().searched() && robot.IsTrackedBy(estimate);
    if (IsSoak()) Pause(0.01);
  }
  EXPECT_GE(searches, 2);
  // In a common queue, its first search would have come after all of theirs.
  EXPECT_GT(storm.waiting, 0);

  const int left = storm.waiting;
  const auto start = steady_clock::now();
  server_.process().Signal(SIGTERM);
  EXPECT_EQ(server_.process().Wait().exit_code, 0);
  if (!IsSoak()) return;
  std::cout << scans << " scans with " << searches << " searches; longest wait: " << longest_s
            << " s; shutdown with " << left << " searches waiting: " << SecondsSince(start)
            << " s\n";
  EXPECT_LT(longest_s, 0.1);
  EXPECT_LT(SecondsSince(start), 5);
}

TEST_F(FairnessTest, NoSearchIsMadeForACallerWhoHasGone) {
  Storm storm(server_, milliseconds(500));
  storm.Break();
  ASSERT_TRUE(
      Eventually([&] { return storm.waiting == 0 && metrics_.QuotaUsed("queued_calls") == 0; }));
  EXPECT_LT(Searches(), storm.size / 2);
}

// The dearest update that is accepted.
v1::UpdateRequest HeavyUpdate(const client::Client& client, const std::string& name) {
  OfficeRobot robot(name);
  v1::ResetRequest reset = robot.ResetRequest();
  reset.clear_prior();
  v1::Options& options = *reset.mutable_options();
  options.mutable_scan()->set_model(v1::ScanOptions::MODEL_BEAM);
  options.mutable_scan()->set_max_beams(4096);
  options.mutable_recovery()->set_method(v1::RecoveryOptions::METHOD_OFF);
  options.mutable_particles()->set_min_count(90'000);
  Start(client, robot, reset);
  v1::UpdateRequest update = robot.NextUpdate();
  update.mutable_scans(0)->set_angle_increment_rad(0.0015);
  update.mutable_scans(0)->mutable_ranges_m()->Resize(4096, 3);
  return update;
}

TEST_F(FairnessTest, HeavyUpdatesBlockNoMapNoOtherLargeFilterAndNotTheirOwnEnd) {
  const client::Client hasty = client_.WithPatience({std::chrono::minutes(10), {}});
  std::vector<std::future<absl::Status>> hogs;
  for (const char* name : {"a", "b", "c"}) {
    hogs.push_back(std::async(std::launch::async, [&, update = HeavyUpdate(client_, name)] {
      return hasty.Update(update).status();
    }));
  }
  ASSERT_TRUE(Eventually([&] { return metrics_.QuotaUsed("queued_calls") == 3; }));

  Must(client_.LoadMap("hall", MapOf(RackHall(50, 30))));
  OfficeRobot large("large");
  v1::ResetRequest reset = large.ResetRequest();
  reset.mutable_options()->mutable_particles()->set_min_count(60'000);
  Start(client_, large, reset);
  EXPECT_TRUE(large.IsTrackedBy(DriveOn(client_, large, 3)));

  Must(client_.DeleteSession("a"));
  Must(client_.Reset(OfficeRobot("b").ResetRequest()));
  Must(client_.Kidnap(ForSession<v1::KidnapRequest>("c")));
  for (auto& hog : hogs)
    EXPECT_THAT(hog.get(), FailsWith(absl::StatusCode::kUnavailable, "dropped"));
}

TEST_F(FairnessTest, AHeavyUpdateStopsWhenItsCallerHasGoneAndAnAbsurdOneIsRefused) {
  std::vector<v1::UpdateRequest> updates;
  for (const char* name : {"a", "b", "c", "d"}) updates.push_back(HeavyUpdate(client_, name));
  const client::Client hasty = client_.WithPatience({milliseconds(200), {}});
  for (const v1::UpdateRequest& update : updates) {
    EXPECT_TRUE(absl::IsDeadlineExceeded(hasty.Update(update).status()));
  }
  // This waits for the session's turn.
  EXPECT_EQ(Must(client_.GetSession("d")).summary().sequence(), 0);

  auto more = ForSession<v1::SetOptionsRequest>("d");
  more.mutable_options()->mutable_particles()->set_min_count(1'000'000);
  Must(client_.SetOptions(more));
  EXPECT_THAT(client_.Update(updates.back()).status(),
              FailsWith(absl::StatusCode::kResourceExhausted, "could take"));
}

class CrowdTest : public testing::Test {
 protected:
  client::Client As(const std::string& name) const {
    return ClientOf(credentials_.As(name, server_.address()));
  }

  // A stream that breaks with its connection.
  std::future<absl::Status> WatchUntil(const std::atomic<bool>& done) const {
    const auto watching = std::make_shared<std::promise<void>>();
    auto end = std::async(std::launch::async, [&, watching, first = true]() mutable {
      return As("guest").WithPatience({.retry_for = {}}).WatchFleet({}, [&](const auto&) {
        if (std::exchange(first, false)) watching->set_value();
        return !done;
      });
    });
    watching->get_future().wait();
    return end;
  }

  const Credentials credentials_;
  const MetricsPort metrics_;
  ServerProcess server_{{"--credentials", credentials_.folder(), "--metrics", metrics_.address()},
                        {"--nofile=256"}};
};

TEST_F(CrowdTest, SilentConnectionsKeepOutNeitherRobotsNorScrapers) {
  std::atomic<bool> done = false;
  std::future<absl::Status> watcher = WatchUntil(done);
  const auto strangers = SilentConnections(PortOf(server_.address()), 300);
  const auto idle_scrapers = SilentConnections(PortOf(metrics_.address()), 100);

  EXPECT_TRUE(As("admin").LoadMap(kOffice, OfficeMap()).ok());
  EXPECT_TRUE(As("amr").Reset(OfficeRobot("amr").ResetRequest()).ok());
  EXPECT_GT(metrics_.Value("fleetloc_connections_dropped_total"), 300 - 256);
  done = true;
  EXPECT_EQ(watcher.get(), absl::OkStatus());
}

TEST_F(CrowdTest, ARobotWithManyConnectionsLosesOnlyItsOwn) {
  std::atomic<bool> done = false;
  std::future<absl::Status> watcher = WatchUntil(done);
  std::vector<client::Client> connections;
  for (int i = 0; i < 200; ++i) EXPECT_TRUE(connections.emplace_back(As("amr")).GetCaller().ok());

  EXPECT_TRUE(As("admin").ListMaps().ok());
  EXPECT_GT(metrics_.Value("fleetloc_connections_dropped_total"), 0);
  done = true;
  EXPECT_EQ(watcher.get(), absl::OkStatus());
}

TEST_F(CrowdTest, StrangersCannotFillTheThreadsWithReflection) {
  grpc::GenericStub stub(Must(client::OpenChannel(credentials_.As("amr", server_.address()))));
  grpc::CompletionQueue queue;
  struct Stream {
    grpc::ClientContext context;
    std::unique_ptr<grpc::GenericClientAsyncReaderWriter> call;
    grpc::Status status;
  };
  const auto next = [&] {
    void* tag = nullptr;
    bool ok = false;
    queue.Next(&tag, &ok);
    return static_cast<Stream*>(tag);
  };
  std::vector<Stream> streams(100);
  for (Stream& stream : streams) {
    stream.call = stub.PrepareCall(
        &stream.context, "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", &queue);
    stream.call->StartCall(nullptr);
    next();
  }
  for (Stream& stream : streams) stream.call->Finish(&stream.status, &stream);
  for (int i = 0; i < 100 - 64; ++i) EXPECT_EQ(next()->status.error_code(), grpc::CANCELLED);
  for (Stream& stream : streams) stream.context.TryCancel();
  for (int i = 0; i < 64; ++i) next();
  EXPECT_TRUE(As("amr").GetCaller().ok());
}

}  // namespace
}  // namespace fleetloc::test
