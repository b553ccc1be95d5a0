// `fleetloc bridge` as a process, against another DDS implementation.

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <span>
#include <thread>

#include "absl/strings/str_cat.h"

#include "client/formats/bag/bag.h"
#include "client/formats/map/map_file.h"
#include "client/formats/ros/messages.h"
#include "client/scenarios/messages.h"
#include "gtest/gtest.h"
#include "tests/bag_writer/bags.h"
#include "tests/bag_writer/clouds.h"
#include "tests/bag_writer/office_run.h"
#include "tests/bridge/peer.h"
#include "tests/support/checks.h"
#include "tests/support/process.h"

namespace fleetloc::test {
namespace {

using testing::HasSubstr;

constexpr double kToleranceS = 0.3;
constexpr char kParams[] =
    "amcl:\n  ros__parameters:\n    transform_tolerance: 0.3\n    base_frame_id: base_link\n"
    "    odom_frame_id: odom\n    scan_topic: scan\n    use_sim_time: true\n";

class BridgeTest : public testing::Test {
 protected:
  // Returns once each side hears the other, and the bridge is without scans and mounts.
  void Start(const std::vector<std::string>& flags,
             const std::vector<std::string>& scan_topics = {"/scan"}) {
    std::vector<std::string> command = {"env",
                                        "ROS_LOCALHOST_ONLY=1",
                                        absl::StrCat("ROS_DOMAIN_ID=", domain_),
                                        Program("fleetloc"),
                                        "bridge",
                                        "--namespace",
                                        robot_,
                                        "--amcl-params",
                                        folder_.Write("params.yaml", kParams)};
    command.insert(command.end(), flags.begin(), flags.end());
    bridge_.emplace(command);
    peer_.Poses(pose_topic_);
    peer_.Transforms();
    // Discovery takes its time for each topic, so these are repeated until the bridge complains.
    AwaitStatus("no scans on /" + robot_ + "/scan");
    for (const std::string& topic : scan_topics) {
      Await(
          [&] {
            peer_.Publish({topic, 0, probe_});
            return !absl::StrContains(peer_.Status().message + ";", topic + ";") &&
                   absl::StrContains(peer_.Status().message,
                                     "no transform from \"odom\" to \"base_link\"");
          },
          200);
    }
    Await(
        [&] {
          peer_.PublishInitialPose({}, "odom");
          peer_.Publish({"/tf", 0, RosPose{.parent = "a", .child = "b", .position_m = {NAN}}});
          return absl::StrContains(bridge_->err(),
                                   "ignored an initial pose in the frame \"odom\"") &&
                 absl::StrContains(bridge_->err(), "skipped a pose of \"b\" in \"a\"");
        },
        50);
  }

  template <typename Condition>
  void Await(Condition condition, int pause_ms = 1) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
    while (!condition()) {
      if (!bridge_->running() || std::chrono::steady_clock::now() > deadline) {
        throw std::runtime_error("waited in vain; the bridge said:\n" + bridge_->err());
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(pause_ms));
    }
  }

  void AwaitStatus(const std::string& text) {
    Await([&] { return absl::StrContains(peer_.Status().message, text); }, 10);
  }

  void AwaitMap() {
    Await([&] { return !peer_.Status().values.at("map").empty(); }, 10);
  }

  // Publishes the messages that arrive in the given time, as fast as the bridge answers each scan.
  void Play(const RosMessages& messages, double from_s, double until_s) {
    size_t answerable = peer_.Poses(pose_topic_).size();
    for (const RosMessage& message : messages) {
      if (message.arrival_s < from_s || message.arrival_s >= until_s) continue;
      peer_.Publish(message);
      if (const auto* scan = std::get_if<RosScan>(&message.content))
        unanswered_s_.push_back(scan->stamp_s);
      if (const auto* cloud = std::get_if<RosCloud>(&message.content))
        unanswered_s_.push_back(cloud->stamp_s);
      if (message.topic == "/tf") odometry_s_ = std::get<RosPose>(message.content).stamp_s;
      answerable +=
          std::erase_if(unanswered_s_, [&](double stamp_s) { return stamp_s < odometry_s_; });
      Await([&] { return peer_.Poses(pose_topic_).size() >= answerable; });
    }
  }

  // The same without waiting for answers, at `speed` times the robot's pace.
  void PlayUnanswered(const RosMessages& messages, double from_s, double until_s, double speed) {
    unanswered_s_.clear();
    for (const RosMessage& message : messages) {
      if (message.arrival_s < from_s || message.arrival_s >= until_s) continue;
      peer_.Publish(message);
      if (message.topic == "/tf")
        std::this_thread::sleep_for(std::chrono::duration<double>(0.05 / speed));
    }
  }

  void ExpectPosesOfReplay(const std::string& map, const std::string& log, const Pose& start) {
    const Outcome replay = Fleetloc({"replay", "--map", map, "--log", log, PoseFlag(start),
                                     "--output", folder_ / "replay.tum"});
    ASSERT_EQ(replay.exit_code, 0) << replay;
    const std::vector<formats::StampedPose> expected =
        Must(formats::ReadTum(folder_ / "replay.tum"));
    double worst_m = 0;
    for (const HeardPose& heard : peer_.Poses()) {
      const auto row = std::ranges::lower_bound(expected, heard.stamp_s - 1e-5, {},
                                                &formats::StampedPose::stamp_s);
      ASSERT_TRUE(row != expected.end() && row->stamp_s < heard.stamp_s + 1e-5) << heard.stamp_s;
      ASSERT_EQ(heard.frames, "map");
      ASSERT_LT(AngleBetween(heard.pose, row->pose), 0.005) << heard.stamp_s;
      worst_m = std::max(worst_m, Distance(heard.pose, row->pose));
    }
    EXPECT_LT(worst_m, 0.01);
    RecordProperty("largest_difference_m", absl::StrCat(worst_m));
  }

  void ExpectLastPoseIsTrue(const OfficeRun& run, const Pose& map_from_office = {}) {
    const HeardPose& last = peer_.Poses(pose_topic_).back();
    const auto truth = std::ranges::lower_bound(run.truth, last.stamp_s - 1e-5, {},
                                                &formats::StampedPose::stamp_s);
    ASSERT_TRUE(truth != run.truth.end());
    EXPECT_LT(Distance(last.pose, map_from_office * truth->pose), 0.1);
  }

  std::string WriteOfficeMap() {
    Must(formats::WriteMap(office_, folder_ / "office.yaml"));
    return folder_ / "office.yaml";
  }

  static constexpr double kT0 = OfficeRun::kStartS - 0.001;

  TempFolder folder_;
  const v1::Map office_ = sim::ToMap(sim::GridMapOf(sim::Office()));
  const uint32_t domain_ = 50 + getpid() % 50;
  const std::string robot_ = absl::StrCat("robot", getpid());
  Peer peer_{domain_, robot_};
  // Of the type that the lidars will send.
  decltype(RosMessage::content) probe_ = RosScan{.frame = "nowhere"};
  std::string pose_topic_ = "amcl_pose";
  std::optional<Process> bridge_;
  std::vector<double> unanswered_s_;
  double odometry_s_ = 0;
};

// What a lidar 0.2 m high would add to a scan with two rings on the walls and one on the floor.
RosCloud WithHeight(const RosScan& scan) {
  std::vector<SeenPoint> points;
  for (size_t i = 0; i < scan.ranges_m.size(); ++i) {
    const Pose beam = {.yaw_rad =
                           scan.angle_min_rad + static_cast<double>(i) * scan.angle_increment_rad};
    const double wall_m = scan.ranges_m[i] < scan.range_max_m ? scan.ranges_m[i] : NAN;
    for (const auto& [range_m, z_m] :
         {std::pair(wall_m, 0.3), {wall_m, 0.9}, {0.7 * wall_m, -0.2}}) {
      const Point end = beam * Point{range_m, 0};
      points.push_back({{end.x_m, end.y_m, z_m}});
    }
  }
  return PackCloud(scan.stamp_s, points, CloudFormat::Ouster());
}

TEST_F(BridgeTest, LocalizesOnCloudsWithAMountFromAFlag) {
  OfficeRun run(6);
  std::erase_if(run.messages,
                [](const RosMessage& message) { return message.topic == "/tf_static"; });
  for (RosMessage& message : run.messages) {
    if (const auto* scan = std::get_if<RosScan>(&message.content))
      message.content = WithHeight(*scan);
  }
  probe_ = RosCloud{.frame = "nowhere"};
  Start({"--map", WriteOfficeMap(), PoseFlag(run.start), "--mount", "laser=0.2,0,0.2,0,0,0"});
  AwaitMap();
  Play(run.messages, kT0, kT0 + 6.01);
  ASSERT_EQ(peer_.Poses().size(), 60);
  ExpectLastPoseIsTrue(run);
  Await([&] { return peer_.Status().values.at("state") == "tracking"; });

  RosCloud cut = std::get<RosCloud>(run.messages[2].content);
  cut.data.pop_back();
  peer_.Publish({"/scan", 0, cut});
  AwaitStatus("a cloud has less data than its width");
}

TEST_F(BridgeTest, NamesTheFloorThatTheRobotIsOn) {
  const OfficeRun run(6);
  const std::string cellar = folder_ / "cellar.yaml";
  Must(formats::WriteMap(sim::ToMap(sim::GridMapOf(sim::Warehouse())), cellar));
  Start({"--map", cellar, "--map", WriteOfficeMap(), PoseFlag(run.start)});
  Await([&] { return !absl::StrContains(peer_.Status().message, "being loaded"); }, 10);
  Play(run.messages, kT0, kT0 + 6.01);
  ExpectLastPoseIsTrue(run);
  AwaitStatus("tracking on office");
  EXPECT_EQ(peer_.Status().values.at("map"), "office");
}

TEST_F(BridgeTest, NamesTheTypeOfAScanTopicThatItCannotUse) {
  Start({"--scan-topic", "scan", "--scan-topic", "other"});
  peer_.Publish({"/other", 0, RosPose()});
  AwaitStatus("/other, whose type is \"tf2_msgs/TFMessage\"");
}

TEST_F(BridgeTest, MatchesReplayAndRidesOutAnOutage) {
  const OfficeRun run(24);
  ServerProcess server;
  Start({"--server", server.address()});
  EXPECT_THAT(peer_.Status().message, HasSubstr("no map on /" + robot_ + "/map"));
  EXPECT_EQ(peer_.Status().level, 2);
  peer_.PublishMap(office_.grid());
  AwaitMap();
  peer_.PublishInitialPose(run.start);
  Await([&] { return absl::StrContains(bridge_->err(), "note: initial pose"); });

  Play(run.messages, kT0, kT0 + 15.01);
  ASSERT_EQ(peer_.Poses().size(), 150);
  ExpectPosesOfReplay(WriteOfficeMap(), folder_.Write("run.mcap", McapFile(run.messages)),
                      run.start);
  const HeardPose last = peer_.Poses().back();
  EXPECT_TRUE(last.covariance.xx > 0 && last.covariance.yy > 0 && last.covariance.yaw_yaw > 0);
  Await([&] { return peer_.Status().values.at("state") == "tracking"; });

  {
    Peer late(domain_, robot_);
    Await([&] { return !late.Poses().empty() && late.ParticleMean(); }, 10);
    EXPECT_EQ(late.Poses().front().pose, last.pose);
    EXPECT_LT(Distance(*late.ParticleMean(), last.pose.position()), 0.3);
  }

  server.Kill();
  PlayUnanswered(run.messages, kT0 + 15.01, kT0 + 20.01, /*speed=*/1);
  AwaitStatus("odometry_only: ");
  AwaitStatus("the server does not answer");
  EXPECT_EQ(peer_.Poses().size(), 150);
  server.Restart();
  Await([&] { return peer_.Poses().back().stamp_s > kT0 + 19.9; });
  Play(run.messages, kT0 + 20.01, kT0 + 24.01);
  ExpectLastPoseIsTrue(run);
  Await([&] { return peer_.Status().values.at("state") == "tracking"; });

  // From the first answer on there is a transform for every odometry sample, dated ahead, and
  // together they give the true pose.
  Await([&] { return peer_.Transforms().back().stamp_s > kT0 + 24 + kToleranceS - 0.01; });
  const std::vector<HeardPose>& transforms = peer_.Transforms();
  ASSERT_LT(transforms.front().stamp_s, kT0 + 0.2 + kToleranceS);
  for (size_t i = 1; i < transforms.size(); ++i) {
    ASSERT_EQ(transforms[i].frames, "map>odom");
    ASSERT_NEAR(transforms[i].stamp_s - transforms[i - 1].stamp_s, 0.05, 1e-6)
        << transforms[i].stamp_s;
  }
  for (const formats::StampedPose& truth : std::span(run.truth).subspan(2)) {
    const auto odometry = std::ranges::find(run.messages, truth.stamp_s, &RosMessage::arrival_s);
    const auto& sample = std::get<RosPose>(odometry->content);
    const auto transform = std::ranges::lower_bound(transforms, truth.stamp_s + kToleranceS - 1e-6,
                                                    {}, &HeardPose::stamp_s);
    const Point position = transform->pose * Point{sample.position_m[0], sample.position_m[1]};
    const bool coasting = truth.stamp_s > kT0 + 15 && truth.stamp_s < kT0 + 21;
    ASSERT_LT(Distance(position, truth.pose.position()), coasting ? 0.6 : 0.15) << truth.stamp_s;
  }

  bridge_->Signal(SIGINT);
  EXPECT_EQ(bridge_->Wait().exit_code, 0);
}

TEST_F(BridgeTest, StopsTheTransformPastTheLimitAndRecoversFromAnEmptyServer) {
  const OfficeRun run(10);
  ServerProcess server({"--state", folder_ / "state"});
  Start({"--server", server.address(), "--map", WriteOfficeMap(), PoseFlag(run.start),
         "--max-coast-time", "2"});
  AwaitMap();
  Play(run.messages, kT0, kT0 + 3.01);
  server.Kill();
  PlayUnanswered(run.messages, kT0 + 3.01, kT0 + 6.01, /*speed=*/4);
  AwaitStatus("no correction within 2 s and 15 m, so the transform has stopped");
  EXPECT_EQ(peer_.Status().values.at("state"), "lost");
  EXPECT_EQ(peer_.Status().level, 2);
  EXPECT_NEAR(peer_.Transforms().back().stamp_s, kT0 + 5 + kToleranceS, 0.11);

  std::filesystem::remove_all(folder_ / "state");
  server.Restart();
  Await([&] { return peer_.Poses().back().stamp_s > kT0 + 5.9; });
  Play(run.messages, kT0 + 6.01, kT0 + 10.01);
  ExpectLastPoseIsTrue(run);
  Await([&] { return peer_.Transforms().back().stamp_s > kT0 + 10; });
}

TEST_F(BridgeTest, WatchesBesideAmclWithTwoLidars) {
  const OfficeRun run(4, {{.field_of_view_rad = 3, .mount = {.x_m = 0.2}},
                          {.field_of_view_rad = 3, .mount = {.x_m = -0.2, .yaw_rad = 3.1}}});
  pose_topic_ = "fleetloc/pose";
  peer_.Poses("amcl_pose");
  Start({"--watch-only", "--map", WriteOfficeMap(), PoseFlag(run.start), "--scan-topic", "scan",
         "--scan-topic", "scan1"},
        {"/scan", "/scan1"});
  AwaitMap();
  Play(run.messages, kT0, kT0 + 4.01);
  EXPECT_EQ(peer_.Poses(pose_topic_).size(), 80);
  ExpectLastPoseIsTrue(run);

  // AMCL, 3 m off. The odometry starts at the origin, and has drifted little.
  Await(
      [&] {
        peer_.Publish({"/tf", 0,
                       RosPose{odometry_s_,
                               "map",
                               "odom",
                               {run.start.x_m + 3, run.start.y_m},
                               {0, 0, run.start.yaw_rad}}});
        return absl::StrContains(peer_.Status().message, "disagrees with the pose in tf");
      },
      50);
  EXPECT_NEAR(std::stod(peer_.Status().values.at("disagreement_m")), 3, 0.3);
  EXPECT_TRUE(peer_.Transforms().empty());
  EXPECT_TRUE(peer_.Poses("amcl_pose").empty());
}

TEST_F(BridgeTest, ChangesFloorsAndTellsOfARivalPublisher) {
  const OfficeRun run(6);
  Start({});
  peer_.PublishMap(office_.grid());
  AwaitMap();
  // Without a pose, the robot is searched for.
  Play(run.messages, kT0, kT0 + 3.01);
  ExpectLastPoseIsTrue(run);

  const std::string first_map = peer_.Status().values.at("map");
  v1::OccupancyGrid upstairs = office_.grid();
  upstairs.mutable_origin()->set_x_m(upstairs.origin().x_m() + 100);
  peer_.PublishMap(upstairs);
  Await([&] { return peer_.Status().values.at("map") != first_map; }, 10);
  peer_.PublishInitialPose(Pose{100} * run.truth[29].pose);
  Await([&] { return absl::StrContains(bridge_->err(), "note: initial pose"); });
  Play(run.messages, kT0 + 3.01, kT0 + 3.11);
  ExpectLastPoseIsTrue(run, Pose{100});

  Await(
      [&] {
        peer_.Publish({"/tf", 0, RosPose{odometry_s_, "map", "odom"}});
        return absl::StrContains(peer_.Status().message, "another node publishes map to odom too");
      },
      50);
}

TEST_F(BridgeTest, GoesOnFromTheServersPoseAfterItsOwnRestart) {
  // Mid-aisle, where a search could not tell the aisles apart.
  const sim::World warehouse = sim::Warehouse();
  const Pose parked = sim::WarehouseMidAisle(2);
  sim::Robot robot(warehouse, {}, parked, /*seed=*/1);
  Must(formats::WriteMap(sim::ToMap(sim::GridMapOf(warehouse)), folder_ / "warehouse.yaml"));
  RosMessages messages = {{"/tf_static", 0, RosPose{.parent = "base_link", .child = "laser"}}};
  for (int tick = 10; tick < 50; ++tick) {
    messages.push_back({"/tf", 0.1 * tick, RosPose{.stamp_s = 0.1 * tick}});
    messages.push_back({"/scan", 0.1 * tick,
                        OfficeRun::ToRos(robot.Observe().scans[0], 0.1 * tick + 0.01, "laser")});
  }
  const ServerProcess server;
  const std::vector<std::string> flags = {"--server", server.address(), "--map",
                                          folder_ / "warehouse.yaml"};
  std::vector<std::string> first_flags = flags;
  first_flags.push_back(PoseFlag(parked));
  Start(first_flags);
  AwaitMap();
  Play(messages, 0, 2.95);
  AwaitStatus("the odometry from odom to base_link has stopped");
  EXPECT_EQ(peer_.Status().level, 2);

  bridge_->Signal(SIGTERM);
  ASSERT_EQ(bridge_->Wait().exit_code, 0);
  unanswered_s_.clear();
  Start(flags);
  AwaitMap();
  Play(messages, 2.95, 5);
  EXPECT_GT(peer_.Poses().back().stamp_s, 4.7);
  EXPECT_LT(Distance(peer_.Poses().back().pose, parked), 0.3);
  Await([&] { return peer_.Status().values.at("state") == "tracking"; });
}

TEST_F(BridgeTest, MatchesReplayOnARealRun) {
  const auto bags = RealData("bags/converted");
  if (!bags) GTEST_SKIP() << "needs FLEETLOC_DATA";
  RosMessages messages;
  formats::Notes notes;
  const auto bag =
      formats::OpenBag({*bags / "fr079_lz4.bag"},
                       {[](const formats::Topic& topic) { return topic.name != "/odom"; }, &notes});
  for (formats::BagMessage message; Must(bag->Next(message));) {
    if (message.topic->name == "/scan") {
      const auto [header, scan] = formats::DecodeLaserScan(message.reader()).value();
      messages.push_back({"/scan", message.arrival_s,
                          RosScan{header.stamp_s,
                                  header.frame,
                                  static_cast<float>(scan->angle_min_rad()),
                                  static_cast<float>(scan->angle_increment_rad()),
                                  0,
                                  scan->range_min_m(),
                                  scan->range_max_m(),
                                  {scan->ranges_m().begin(), scan->ranges_m().end()}}});
    } else {
      const auto [header, child, transform] = formats::DecodeTf(message.reader())->at(0);
      messages.push_back({message.topic->name, message.arrival_s,
                          RosPose{header.stamp_s,
                                  header.frame,
                                  child,
                                  transform.translation_m,
                                  {0, 0, ToPose(transform).yaw_rad}}});
    }
  }
  const Pose start = {0.038, 0, 0.002};
  Start({"--map", *bags / "map.yaml", PoseFlag(start)});
  AwaitMap();
  Play(messages, 0, INFINITY);
  EXPECT_GE(peer_.Poses().size(), 999);
  // The messages as they were published. Encoding them again has rounded their stamps, and the
  // least difference sooner or later gives a particle filter other draws.
  ExpectPosesOfReplay(*bags / "map.yaml", folder_.Write("run.mcap", McapFile(messages)), start);
}

}  // namespace
}  // namespace fleetloc::test
