#include <algorithm>
#include <cmath>

#include "client/formats/ros/cloud_reduction.h"
#include "client/formats/ros/lidar_message.h"
#include "tests/fuzz/harness.h"

namespace fleetloc::fuzz {

// A cloud from the network, up to the scan that it becomes.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto message = formats::DecodeLidarMessage(
      formats::LidarType::kCloud,
      formats::WireReader({reinterpret_cast<const char*>(data), size}, formats::Encoding::kCdr));
  if (!message || !message->content.ok()) return 0;
  const auto& cloud = std::get<formats::PointCloud>(*message->content);
  std::optional<formats::SweepPoses> stamp_from_base;
  if (cloud.sweep) {
    Require(cloud.sweep->start_s > -2 && cloud.sweep->start_s < cloud.sweep->end_s &&
            cloud.sweep->end_s < 2);
    stamp_from_base = {Pose{}, Pose{0.1, 0, 0.1}, Pose{0.2, 0.01, 0.1}};
  }
  const formats::Transform base_from_sensor = {{0.2, 0, 0.7}, {0, size % 2 == 0 ? 0 : 0.1, 0, 1}};
  const v1::Scan scan = ReduceCloud(cloud, base_from_sensor, stamp_from_base, std::nullopt);
  Require(std::ranges::none_of(scan.ranges_m(), [](float range_m) { return std::isinf(range_m); }));
  Require(
      std::ranges::all_of(scan.intensities(), [](float value) { return std::isfinite(value); }));
  return 0;
}

}  // namespace fleetloc::fuzz
