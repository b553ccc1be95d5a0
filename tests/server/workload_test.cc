#include <array>
#include <cmath>
#include <iostream>
#include <list>

#include "core/base/random.h"
#include "tests/server/harness.h"
#include "tests/server/unread_calls.h"
#include "tests/support/checks.h"

namespace fleetloc::test {
namespace {

// A robot that makes any legal request that its token allows, with a taste for the dear ones.
class WildRobot {
 public:
  WildRobot(const client::Connection& connection, int number, const sim::World& hall, uint64_t seed,
            const std::stop_token& stop)
      : connection_(connection),
        client_(ClientOf(connection).WithPatience({std::chrono::seconds(5), {}}).WithStop(stop)),
        robot_(std::to_string(number), number, hall),
        random_(Random(seed).Fork(number)) {}

  absl::Status Act() {
    const double draw = random_.Uniform();
    if (draw < 0.15) return Reset(RandomReset());
    if (draw < 0.2) {
      auto request = ForSession<v1::SetOptionsRequest>(robot_.name());
      *request.mutable_options() = RandomOptions();
      return client_.SetOptions(request).status();
    }
    if (draw < 0.25) return client_.DeleteSession(robot_.name());
    if (draw < 0.32) return ResetFromRecording();
    if (draw < 0.44) return Watch();
    if (draw < 0.52) return Flood();
    return client_.Update(RandomUpdate()).status();
  }

 private:
  bool Sometimes(double share = 0.3) { return random_.Uniform() < share; }
  // Even over the orders of magnitude, and often the most.
  int Size(int least, int most) {
    return Sometimes(0.2) ? most : least * std::pow(1.0 * most / least, random_.Uniform());
  }

  v1::Options RandomOptions() {
    v1::Options options;
    const int particles = Size(100, 1'000'000);
    if (Sometimes(0.6)) options.mutable_particles()->set_max_count(particles);
    if (Sometimes()) options.mutable_particles()->set_min_count(particles);
    if (Sometimes()) options.mutable_scan()->set_sigma_hit_m(random_.Uniform(0.05, 0.5));
    if (Sometimes(0.1)) options.mutable_scan()->set_model(v1::ScanOptions::MODEL_BEAM);
    if (Sometimes()) options.mutable_scan()->set_max_beams(Size(1, 4096));
    if (Sometimes()) options.mutable_refinement()->set_enabled(false);
    if (Sometimes()) options.mutable_motion()->set_update_min_distance_m(0);
    if (Sometimes()) options.mutable_recovery()->set_max_hypotheses(Size(2, 256));
    if (Sometimes()) options.mutable_recovery()->set_search_budget(Size(100, 1'000'000));
    if (Sometimes()) options.mutable_recovery()->set_method(v1::RecoveryOptions::METHOD_AUGMENTED);
    if (Sometimes(0.1))
      options.mutable_resampling()->set_method(v1::ResamplingOptions::METHOD_NEVER);
    return options;
  }

  v1::ResetRequest RandomReset() {
    v1::ResetRequest request = robot_.ResetRequest("hall");
    if (Sometimes(0.5)) request.clear_prior();
    *request.mutable_options() = RandomOptions();
    return request;
  }

  v1::UpdateRequest RandomUpdate() {
    v1::UpdateRequest update = robot_.NextUpdate();
    update.set_include_stages(Sometimes());
    if (Sometimes(0.1)) update.clear_scans();
    if (!update.scans().empty() && Sometimes()) {
      const int lidars = Size(1, 16);
      v1::Scan scan = update.scans(0);
      for (int beams = Size(200, 65'536 / lidars); scan.ranges_m_size() < beams;) {
        scan.add_ranges_m(random_.Uniform(0.5, 20));
      }
      update.clear_scans();
      for (int i = 0; i < lidars; ++i) {
        scan.mutable_mount()->set_x_m(random_.Uniform());
        *update.add_scans() = scan;
      }
    }
    for (int left = Sometimes(0.1) ? Size(1, 1024) : 0; left > 0; --left) {
      update.add_sightings()->set_range_m(random_.Uniform(1, 9));
    }
    return update;
  }

  absl::Status Reset(const v1::ResetRequest& request) {
    const auto reply = client_.Reset(request);
    if (reply.ok()) robot_.set_epoch(reply->epoch());
    return reply.status();
  }

  absl::Status ResetFromRecording() {
    const auto recording = client_.GetRecording(robot_.name());
    if (!recording.ok()) return recording.status();
    v1::ResetRequest request = recording->front().reset();
    if (Sometimes()) *request.mutable_options() = RandomOptions();
    return Reset(request);
  }

  absl::Status Watch() {
    auto request = ForSession<v1::GetBeliefRequest>(robot_.name());
    request.set_max_particles(Size(1, 1'000'000));
    request.set_include_scan(Sometimes());
    if (Sometimes()) request.set_histogram_bin_m(0.01);
    return client_.GetBelief(request).status();
  }

  // On a connection of its own, which stays until it has opened a few more.
  absl::Status Flood() {
    if (unread_.size() == 3) unread_.pop_front();
    UnreadUpdates& unread = unread_.emplace_back(connection_);
    for (int left = Size(1, 80); left > 0; --left) unread.Send(RandomUpdate());
    return absl::OkStatus();
  }

  const client::Connection connection_;
  const client::Client client_;
  OfficeRobot robot_;
  Random random_;
  std::list<UnreadUpdates> unread_;
};

class WorkloadTest : public testing::TestWithParam<int> {};

INSTANTIATE_TEST_SUITE_P(Megabytes, WorkloadTest, testing::Values(128, 512),
                         testing::PrintToStringParamName());

TEST_P(WorkloadTest, NoMixOfRobotsRequestsPassesTheMemoryLimitOrHurtsAModestRobot) {
  const int limit_mb = GetParam();
  const int robots = IsSoak() ? 24 : 6;
  // Without --gtest_random_seed, it is 0.
  const uint64_t seed = GTEST_FLAG_GET(random_seed);
  const Credentials credentials(robots);
  // The cap also counts what is reserved and never touched, such as most of each thread's stack.
  std::vector<std::string> cap = {"--stack=1048576",
                                  "--data=" + std::to_string(int64_t{limit_mb + 512} << 20)};
#ifdef __SANITIZE_ADDRESS__
  cap.clear();
#endif
  ServerProcess server({"--credentials", credentials.folder(), "--threads", "2", "--max-memory-mb",
                        std::to_string(limit_mb), "--log-level", "error"},
                       cap);
  const client::Client admin = ClientOf(credentials.As("admin", server.address()));
  sim::World hall = RackHall(250, 150);
  for (int i = 0; i < 50; ++i) hall.landmarks.push_back({{}, {4.0 * i, 5.3}});
  Must(admin.LoadMap("hall", MapOf(hall)));
  Must(admin.LoadMap(kOffice, OfficeMap()));
  const client::Client modest_client = ClientOf(credentials.As("amr", server.address()));
  OfficeRobot modest("amr");
  Start(modest_client, modest);

  std::array<std::atomic<int>, 17> outcomes{};
  {
    std::stop_source stop;
    std::vector<std::jthread> threads;
    threads.reserve(robots);
    for (int number = 0; number < robots; ++number) {
      threads.emplace_back([&, number] {
        WildRobot robot(credentials.As(std::to_string(number), server.address()), number, hall,
                        seed, stop.get_token());
        while (!stop.stop_requested()) ++outcomes.at(robot.Act().raw_code());
      });
    }
    const auto start = std::chrono::steady_clock::now();
    const auto has_seen_enough = [&] {
      return outcomes[0] > 20 &&
             outcomes[static_cast<int>(absl::StatusCode::kResourceExhausted)] > 0;
    };
    while ((SecondsSince(start) < (IsSoak() ? 120 : 3) || !has_seen_enough()) && !HasFailure()) {
      const auto reply = modest_client.WithPatience({.retry_for = {}}).Update(modest.NextUpdate());
      EXPECT_EQ(reply.status(), absl::OkStatus());
      Pause(0.02);
    }
    stop.request_stop();
  }
  for (size_t code = 0; code < outcomes.size(); ++code) {
    if (outcomes[code] == 0) continue;
    std::cout << static_cast<absl::StatusCode>(code) << ": " << outcomes[code] << "; ";
  }
  ExpectMemoryWithin(limit_mb, server);
  EXPECT_EQ(outcomes[static_cast<int>(absl::StatusCode::kDataLoss)], 0);
  EXPECT_TRUE(modest.IsTrackedBy(DriveOn(modest_client, modest, 1)));
}

}  // namespace
}  // namespace fleetloc::test
