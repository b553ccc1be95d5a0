// Writes a few valid inputs for each fuzzer into FOLDER/NAME.

#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <vector>

#include "tests/bag_writer/bags.h"
#include "tests/bag_writer/clouds.h"

namespace fleetloc::test {
namespace {

RosMessages ShortDrive(const std::string& odometry_topic) {
  RosMessages messages = {
      {"/tf_static", 1, RosPose{1, "base_link", "laser", {0.1, 0, 0.2}, {3, 0, 1}}}};
  for (const double time_s : {1.0, 1.5, 12.0}) {
    messages.push_back(
        {odometry_topic, time_s, RosPose{.stamp_s = time_s, .position_m = {time_s}}});
    messages.push_back(
        {"/scan", time_s + 0.1, RosScan{.stamp_s = time_s + 0.05, .time_increment_s = 0.01F}});
  }
  return messages;
}

RosMessage SmallCloud(const CloudFormat& format) {
  const std::vector<SeenPoint> points =
      Look({{{-4, -3, 0}, {5, 2, 1.5}}}, SpinningRays(4, 16, -30, 30),
           [](double) { return RosPose{.position_m = {0, 0, 0.7}}; });
  return {"/points", 1.3, PackCloud(1.2, points, format, 4)};
}

// A cloud and multi-echo scans, which leave the choice to the reader.
RosMessages SeveralLidars() {
  RosMessages messages = ShortDrive("/tf");
  for (RosMessage& message : messages) {
    if (auto* scan = std::get_if<RosScan>(&message.content)) scan->echoes_m = {{1, 2}, {}, {3}};
  }
  messages.insert(messages.begin() + 3, 2, SmallCloud(CloudFormat::Velodyne()));
  return messages;
}

std::map<std::string, std::vector<std::string>> Seeds() {
  using namespace std::string_literals;
  const RosMessages tf = ShortDrive("/tf");
  const RosMessages odometry = ShortDrive("/odom");
  const RosMessages several = SeveralLidars();
  return {
      {"amcl_params",
       {"amcl:\n  ros__parameters:\n    alpha1: 0.2\n    max_particles: 2000\n    sigma_hit: 0.2\n"
        "    laser_model_type: likelihood_field_prob\n    do_beamskip: true\n    scan_topic: scan\n"
        "    robot_model_type: differential\n    set_initial_pose: true\n    random_seed: 3\n"
        "    initial_pose: {x: 1, y: 2, yaw: 3}\n/**:\n  ros__parameters:\n    use_sim_time: "
        "True\n",
        "odom_model_type: omni-corrected\nodom_alpha1: 0.1\nupdate_min_a: !degrees 10\n"
        "initial_pose_a: rad(pi/2)\ninitial_cov_xx: 1\nbase_frame_id: $(arg base)\n"
        "min_particles: 100\nlaser_z_hit: 0.5\nrecovery_alpha_slow: 0.0\nlaser_max_range: -1\n"}},
      {"carmen",
       {"PARAM robot_frontlaser_offset 0.2 host 0\n# note\nODOM 0 0 0 0 0 0 1 host 1\n"
        "FLASER 3 1 2.5 81.9 0.2 0 0 0 0 0 1.5 host 0\r\nRLASER 1 nan 1 1 3 1 1 0 2 host 0\n",
        "PARAM robot_front_laser_max 30\n"
        "ROBOTLASER1 0 -1.5 3.1 0.5 81.9 0.01 0 2 1 2 1 9 0.2 0 0 0 0 0 0 0 0 0 0 12.5 host 0\n"}},
      {"cloud",
       {Serialize(SmallCloud(CloudFormat::Velodyne()), Wire::kCdr),
        Serialize(SmallCloud(CloudFormat::Ouster()), Wire::kXcdr2),
        Serialize(SmallCloud(CloudFormat::Livox()), Wire::kBigEndianCdr)}},
      {"config", {"scan:\n  max_beams: 90\n  model: beam\nmotion.noise: gaussian\nzones:\n"}},
      {"image",
       {"P5\n# saver\n2 2\n255\nabcd", "P2 2 1 15 3 15\n", "P5 1 1 65535 ab",
        "\x89PNG\r\n\x1A\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\0\0\0\0\x3A\x7E\x9B\x55"
        "\0\0\0\nIDAT\x78\x9C\x63\x60\0\0\0\x02\0\x01\x48\xAF\xA4\x71\0\0\0\0IEND\xAE\x42\x60\x82"s}},
      {"map",
       {"image: map.pgm\nmode: scale\nresolution: 0.05\norigin: [-1, 2, 0.5]\nnegate: 0\n"
        "occupied_thresh: 0.65\nfree_thresh: 0.25\n",
        "floor_plan:\n  boundary: &a [[0, 0], [4, 0], [4, 3]]\n  blocks: [*a]\n"
        "landmarks:\n  - {id: 1, position: [1, 2]}\nzones:\n  - {kind: door, area: *a}\n"
        "bounds: {min: [0, 0], max: [4, 3]}\n"}},
      {"mcap",
       {McapFile(tf), McapFile(odometry, "zstd"), McapFile(tf, "lz4", Wire::kBigEndianCdr),
        McapFile(odometry, "", Wire::kRos1), McapFile(several, "", Wire::kXcdr2)}},
      {"recording",
       {R"({"reset":{"seed":"1","options":{"scan":{"max_beams":9}}}})"
        "\n"
        R"({"update":{"stamp_s":1,"odometry":{"x_m":1},"scans":[{"ranges_m":[1,"NaN"]}]}})"}},
      {"ros1_bag",
       {Ros1Bag(tf), Ros1Bag(odometry, "none", false), Ros1Bag(tf, "bz2"), Ros1Bag(tf, "lz4"),
        Ros1Bag(several)}},
      {"ros_message",
       {Serialize(tf[0], Wire::kCdr), Serialize(tf[2], Wire::kCdr),
        Serialize(odometry[1], Wire::kBigEndianCdr), Serialize(several[2], Wire::kCdr),
        Serialize(tf[0], Wire::kXcdr2)}},
      {"tum", {"# stamp x y z qx qy qz qw\n2 1 2 0 0 0 0.6 0.8\r\n1\t-1e2 +2 0 0 0 0 1 # start\n"}},
  };
}

}  // namespace
}  // namespace fleetloc::test

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const std::filesystem::path folder = argv[1];
  for (const auto& [name, seeds] : fleetloc::test::Seeds()) {
    std::filesystem::create_directories(folder / name);
    for (size_t i = 0; i < seeds.size(); ++i) {
      std::ofstream(folder / name / ("seed" + std::to_string(i)), std::ios::binary) << seeds[i];
    }
  }
  std::filesystem::create_directories(folder / "sqlite_bag");
  std::filesystem::remove(folder / "sqlite_bag/seed");
  fleetloc::test::WriteSqliteBag(folder / "sqlite_bag/seed", fleetloc::test::ShortDrive("/tf"));
}
