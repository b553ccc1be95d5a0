#include <functional>
#include <limits>
#include <thread>

#include "client/sim/worlds.h"
#include "proto/convert.h"
#include "tests/server_fleet/test_fleet.h"

namespace fleetloc::server {
namespace {

using absl::StatusCode;
using test::FailsWith;
using test::Must;
using test::OfficeRobot;

class SessionTest : public testing::Test {
 protected:
  SessionTest() { fleet_.Start(robot_); }

  template <typename Request>
  Request About() const {
    Request request;
    request.set_session(robot_.name());
    return request;
  }

  void ResetWithoutPose() {
    v1::ResetRequest reset = robot_.ResetRequest();
    reset.clear_prior();
    robot_.set_epoch(Must(fleet_.Reset(reset)).epoch());
  }

  TestFleet fleet_;
  OfficeRobot robot_{"<b>r\xC3\xB6</b>"};
};

TEST_F(SessionTest, OrderComesFromEpochAndSequence) {
  const v1::UpdateRequest first = robot_.NextUpdate();
  v1::UpdateRequest second = robot_.NextUpdate();
  const std::string reply = Must(fleet_.Call(second)).SerializeAsString();
  second.mutable_odometry()->set_x_m(0.5);
  EXPECT_EQ(Must(fleet_.Call(second)).SerializeAsString(), reply);
  EXPECT_THAT(fleet_.Call(first).status(), FailsWith(StatusCode::kAborted, "already at 2"));

  EXPECT_EQ(Must(fleet_.Reset(robot_.ResetRequest())).epoch(), 2);
  EXPECT_THAT(fleet_.Call(robot_.NextUpdate()).status(),
              FailsWith(StatusCode::kFailedPrecondition, "epoch 2"));
  Must(fleet_.DeleteSession(robot_.name()));
  EXPECT_THAT(fleet_.Call(robot_.NextUpdate()).status(),
              FailsWith(StatusCode::kNotFound, robot_.name()));
}

TEST_F(SessionTest, BadRequestsAreNamedAndChangeNothing) {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  using Update = v1::UpdateRequest;
  using Reset = v1::ResetRequest;
  const std::vector<std::pair<const char*, std::function<void(Update&)>>> bad_updates = {
      {"odometry.x_m is nan", [](Update& u) { u.mutable_odometry()->set_x_m(kNan); }},
      {"stamp_s is 1.7e+18", [](Update& u) { u.set_stamp_s(1.7e18); }},
      {"sequence is 0", [](Update& u) { u.set_sequence(0); }},
      {"scans[0].mount.yaw_rad is 180",
       [](Update& u) { u.mutable_scans(0)->mutable_mount()->set_yaw_rad(180); }},
      {"scans[0].intensities has 1 entries for",
       [](Update& u) { u.mutable_scans(0)->add_intensities(1); }},
      {"angle_increment_rad is 0",
       [](Update& u) { u.mutable_scans(0)->clear_angle_increment_rad(); }},
      {"limit is 65536",
       [](Update& u) { u.mutable_scans(0)->mutable_ranges_m()->Resize(65537, 1); }},
      {"sightings[0].range_m", [](Update& u) { u.add_sightings(); }},
      {"printable", [](Update& u) { u.set_session("a\nb"); }},
      {"landmarks", [](Update& u) { u.add_sightings()->set_range_m(1); }}};
  const std::vector<std::pair<const char*, std::function<void(Reset&)>>> bad_resets = {
      {"map load", [](Reset& r) { r.set_map("attic"); }},
      {"covariance.xx is -1",
       [](Reset& r) { r.mutable_gaussian()->mutable_covariance()->set_xx(-1); }},
      {"region.max_x_m is 0", [](Reset& r) { r.mutable_region()->set_min_x_m(1); }},
      {"map", [](Reset& r) { r.mutable_gaussian()->mutable_mean()->set_x_m(1e5); }},
      {"state", [](Reset& r) { r.set_filter_state("rubbish"); }},
      {"scan.max_beams", [](Reset& r) { r.mutable_options()->mutable_scan()->set_max_beams(0); }}};

  OfficeRobot undisturbed("twin");
  fleet_.Start(undisturbed);
  fleet_.Drive(undisturbed, 5);
  fleet_.Drive(robot_, 5);
  const Update good = robot_.NextUpdate();
  for (const auto& [message, spoil] : bad_updates) {
    Update request = good;
    spoil(request);
    EXPECT_THAT(fleet_.Call(request).status().ToString(), testing::HasSubstr(message));
  }
  for (const auto& [message, spoil] : bad_resets) {
    Reset request = robot_.ResetRequest();
    spoil(request);
    EXPECT_THAT(fleet_.Reset(request).status().ToString(), testing::HasSubstr(message));
  }
  EXPECT_EQ(Must(fleet_.Call(good)).estimate().DebugString(),
            fleet_.Drive(undisturbed, 1).DebugString());
}

TEST_F(SessionTest, AnExpiredCallIsDropped) {
  const Deadline past = std::chrono::system_clock::now();
  EXPECT_TRUE(absl::IsDeadlineExceeded(fleet_.Send(robot_.NextUpdate(), past).get().status()));
  EXPECT_TRUE(absl::IsDeadlineExceeded(fleet_.Reset(robot_.ResetRequest(), past).status()));
  const v1::SessionSummary summary = Must(fleet_.GetSession(robot_.name())).summary();
  EXPECT_EQ(summary.sequence(), 0);
  EXPECT_EQ(summary.epoch(), 1);
}

TEST_F(SessionTest, NoSearchOrFloodOrLargeFilterHoldsUpATrackingRobot) {
  OfficeRobot lost("lost", 1);
  OfficeRobot large("large", 2);
  v1::ResetRequest reset = lost.ResetRequest();
  reset.clear_prior();
  Must(fleet_.Reset(reset));
  reset = large.ResetRequest();
  reset.mutable_options()->mutable_particles()->set_max_count(60'000);
  Must(fleet_.Reset(reset));

  std::vector<std::future<TestFleet::Reply>> waiting;
  {
    const Blockade no_search(fleet_.resources().lanes.search, 1);
    const Blockade no_heavy_work(fleet_.resources().lanes.heavy, 16);
    waiting.push_back(fleet_.Send(large.NextUpdate()));
    for (int i = 0; i < 64; ++i) waiting.push_back(fleet_.Send(lost.NextUpdate()));
    EXPECT_THAT(fleet_.Call(lost.NextUpdate()).status(),
                FailsWith(StatusCode::kResourceExhausted, "64 queued calls"));

    EXPECT_TRUE(robot_.IsTrackedBy(fleet_.Drive(robot_, 10)));
    EXPECT_TRUE(fleet_.Reset(robot_.ResetRequest()).ok());
    for (auto& reply : waiting) {
      EXPECT_EQ(reply.wait_for(std::chrono::seconds(0)), std::future_status::timeout);
    }
  }
  for (auto& reply : waiting) EXPECT_TRUE(reply.get().ok());
  EXPECT_TRUE(lost.IsTrackedBy(fleet_.Drive(lost, 1)));
}

TEST_F(SessionTest, ADroppedSearchIsLeftToTheNextUpdateAndReplaysAsDropped) {
  ResetWithoutPose();
  std::future<TestFleet::Reply> dropped;
  {
    const Blockade no_search(fleet_.resources().lanes.search, 1);
    const Deadline soon = std::chrono::system_clock::now() + std::chrono::seconds(1);
    dropped = fleet_.Send(robot_.NextUpdate(), soon);
    std::this_thread::sleep_until(soon);
  }
  const v1::Estimate without_search = Must(dropped.get()).estimate();
  EXPECT_EQ(without_search.state(), v1::STATE_SEARCHING);
  EXPECT_FALSE(without_search.diagnostics().searched());
  const v1::Estimate next = fleet_.Drive(robot_, 1);
  EXPECT_TRUE(next.diagnostics().searched());

  const auto recording = Must(fleet_.GetRecording(robot_.name()));
  TestFleet elsewhere;
  Must(elsewhere.Load(test::kOffice, test::OfficeMap()));
  // Twice, for the same epoch.
  for (int i = 0; i < 2; ++i) Must(elsewhere.Reset(recording.at(0).reset()));
  for (const auto& [index, estimate] : {std::pair(1, without_search), {2, next}}) {
    EXPECT_EQ(AsIfOn(test::kOffice, Must(elsewhere.Call(recording.at(index).update())).estimate()),
              estimate.DebugString());
  }
}

TEST_F(SessionTest, ADeletionDoesNotWaitForASearchInTheQueue) {
  ResetWithoutPose();
  const Blockade no_search(fleet_.resources().lanes.search, 1);
  std::future<TestFleet::Reply> waiting = fleet_.Send(robot_.NextUpdate());
  EXPECT_EQ(fleet_.DeleteSession(robot_.name()), absl::OkStatus());
  EXPECT_FALSE(Must(waiting.get()).estimate().diagnostics().searched());
}

TEST_F(SessionTest, AWatcherGetsTheNewestBeliefWithWhatItAskedFor) {
  auto request = About<v1::GetBeliefRequest>();
  request.set_max_particles(20);
  request.set_include_scan(true);
  request.set_histogram_bin_m(0.5);
  *request.add_regions() = ToProto(sim::Office().bounds);
  request.add_regions();
  BeliefWatch watch = Must(fleet_.Watch(request));
  EXPECT_EQ(Must(watch.Next({}))->sequence(), 0);
  EXPECT_FALSE(Must(watch.Next({})));

  fleet_.Drive(robot_, 7);
  const v1::Belief belief = *Must(watch.Next({}));
  EXPECT_EQ(belief.sequence(), 7);
  EXPECT_EQ(belief.map(), test::kOffice);
  EXPECT_EQ(belief.particles().x_m_size(), 20);
  EXPECT_LT(Distance(FromProto(belief.clusters(0).mean()), robot_.body().pose()), 0.3);
  EXPECT_LT(belief.spread_m(), 0.4);
  EXPECT_GT(std::ranges::count(belief.scan().classes(), v1::BEAM_CLASS_HIT),
            0.8 * belief.scan().x_m_size());
  EXPECT_THAT(belief.region_probabilities(), testing::ElementsAre(testing::DoubleNear(1, 1e-4), 0));
  double weight = 0;
  for (const auto& bin : belief.histogram().bins()) weight += bin.weight();
  EXPECT_NEAR(weight, 1, 1e-4);

  Must(fleet_.DeleteSession(robot_.name()));
  EXPECT_TRUE(absl::IsNotFound(watch.Next({}).status()));
}

TEST_F(SessionTest, OptionsAreMergedAndTheBeliefStays) {
  fleet_.Drive(robot_, 5);
  auto request = About<v1::SetOptionsRequest>();
  request.mutable_options()->mutable_particles()->set_min_count(900);
  Must(fleet_.SetOptions(request));
  request.mutable_options()->mutable_particles()->clear_min_count();
  request.mutable_options()->mutable_particles()->set_max_count(800);
  EXPECT_THAT(fleet_.SetOptions(request).status(),
              FailsWith(StatusCode::kInvalidArgument, "min_count"));
  request.mutable_options()->mutable_particles()->set_max_count(900);
  EXPECT_EQ(Must(fleet_.SetOptions(request)).options().particles().min_count(), 900);

  EXPECT_TRUE(robot_.IsTrackedBy(fleet_.Drive(robot_, 1)));
  EXPECT_EQ(fleet_.Drive(robot_, 30).diagnostics().particle_count(), 900);
}

TEST(FlightRecorderTest, IsBoundedAndReplaysExactly) {
  TestFleet fleet(":memory:", TestFleet::Manual({.recorder_kb = 64}));
  OfficeRobot robot("r");
  fleet.Start(robot);
  fleet.Drive(robot, 150);
  v1::KidnapRequest drill;
  drill.set_session("r");
  drill.mutable_drill()->mutable_offset()->set_x_m(3);
  Must(fleet.Kidnap(drill));
  v1::SetOptionsRequest options;
  options.set_session("r");
  options.mutable_options()->mutable_scan()->set_max_beams(30);
  Must(fleet.SetOptions(options));
  const v1::Estimate last = fleet.Drive(robot, 30);

  const std::vector<v1::RecordedRequest> recording = Must(fleet.GetRecording("r"));
  size_t bytes = 0;
  TestFleet elsewhere;
  Must(elsewhere.Load("other name", test::OfficeMap()));
  Must(elsewhere.Reset(recording[0].reset()));
  v1::Estimate replayed;
  for (const v1::RecordedRequest& request : std::span(recording).subspan(1)) {
    bytes += request.ByteSizeLong();
    if (request.has_kidnap()) Must(elsewhere.Kidnap(request.kidnap()));
    if (request.has_set_options()) Must(elsewhere.SetOptions(request.set_options()));
    if (request.has_update()) replayed = Must(elsewhere.Call(request.update())).estimate();
  }
  EXPECT_GT(bytes, 31 << 10);
  EXPECT_LT(bytes, 66 << 10);
  EXPECT_EQ(AsIfOn(test::kOffice, replayed), last.DebugString());
}

TEST(LimitsTest, EachIsRefusedByNameAndFreedAgain) {
  const auto past = [](const char* flag) {
    return FailsWith(StatusCode::kResourceExhausted, flag);
  };
  TestFleet fleet(":memory:", TestFleet::Manual({.max_memory_mb = 20,
                                                 .max_map_cells = 20'000'000,
                                                 .max_maps = 1,
                                                 .max_sessions = 1,
                                                 .max_particles = 500'000}));
  OfficeRobot robot("r");
  fleet.Start(robot);
  EXPECT_THAT(fleet.Load("second", test::BeaconMap(0)).status(), past("--max-maps"));
  v1::Map map;
  map.mutable_grid()->set_width(4000);
  map.mutable_grid()->set_height(4000);
  EXPECT_THAT(fleet.Load("large", map).status(), past("--max-memory-mb"));
  map.mutable_grid()->set_height(4'000'000'000);
  EXPECT_THAT(fleet.Load("huge", map).status(), past("--max-map-cells"));

  v1::ResetRequest reset = robot.ResetRequest();
  reset.mutable_options()->mutable_particles()->set_max_count(500'001);
  EXPECT_THAT(fleet.Reset(reset).status(), past("--max-particles"));
  reset.mutable_options()->mutable_particles()->set_max_count(500'000);
  EXPECT_THAT(fleet.Reset(reset).status(), past("--max-memory-mb"));
  EXPECT_THAT(fleet.Reset(OfficeRobot("second").ResetRequest()).status(), past("--max-sessions"));
  EXPECT_TRUE(robot.IsTrackedBy(fleet.Drive(robot, 3)));

  Must(fleet.DeleteSession("r"));
  Must(fleet.DeleteMap(test::kOffice));
  EXPECT_EQ(fleet.resources().sessions.used(), 0);
  EXPECT_TRUE(test::Eventually([&] { return fleet.resources().memory_bytes.used() == 0; }));
}

// Run under ThreadSanitizer, this is the test of the locking.
TEST(ConcurrencyTest, RobotsGetWhatTheyGetAloneWhateverElseGoesOn) {
  const auto drive = [](TestFleet& fleet, int number) {
    OfficeRobot robot("robot " + std::to_string(number), number);
    v1::ResetRequest reset = robot.ResetRequest(Must(fleet.Describe("stays")).digest());
    if (number == 0) reset.clear_prior();
    if (number == 1) {
      reset.mutable_options()->mutable_particles()->set_min_count(25'000);
      reset.mutable_options()->mutable_particles()->set_max_count(25'000);
    }
    Must(fleet.Reset(reset));
    for (int i = 0; i < 20; ++i) fleet.Send(robot.NextUpdate());
    return fleet.Drive(robot, 20).DebugString();
  };
  TestFleet quiet(":memory:", TestFleet::Manual(), 1);
  TestFleet busy(":memory:", {.recorder_kb = 16, .checkpoint_interval_s = 0.002}, 4);
  Must(quiet.Load("stays", test::OfficeMap()));
  Must(busy.Load("stays", test::OfficeMap()));

  const auto meanwhile = [](std::function<void()> disturb) {
    return std::jthread([disturb = std::move(disturb)](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
        disturb();
      }
    });
  };
  const auto watch = [&] {
    v1::GetBeliefRequest request;
    request.set_session("robot 2");
    request.set_include_scan(true);
    BeliefWatch beliefs = Must(busy.Watch(request));
    for (int i = 0; i < 3; ++i) beliefs.Next(std::chrono::milliseconds(5)).IgnoreError();
    busy.GetRecording("robot 3").IgnoreError();
    busy.sessions().ListRecent();
    Must(busy.editor().Changes("stays"));
  };
  const auto churn = [&] {
    OfficeRobot robot("fought over");
    busy.Load("swapped", test::OfficeMap()).IgnoreError();
    busy.Reset(robot.ResetRequest("swapped")).IgnoreError();
    auto in_flight = busy.Send(robot.NextUpdate());
    busy.DeleteMap("swapped").IgnoreError();
    busy.DeleteSession(robot.name()).IgnoreError();
    in_flight.wait();
  };
  std::vector<std::future<std::string>> results;
  results.reserve(6);
  const std::jthread others[] = {meanwhile(watch), meanwhile(watch), meanwhile(churn),
                                 meanwhile(churn)};
  for (int number = 0; number < 6; ++number) {
    results.push_back(std::async(std::launch::async, drive, std::ref(busy), number));
  }
  for (int number = 0; number < 6; ++number) {
    EXPECT_EQ(results[number].get(), drive(quiet, number)) << number;
  }
}

}  // namespace
}  // namespace fleetloc::server
