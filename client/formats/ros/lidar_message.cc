#include "client/formats/ros/lidar_message.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/formats/io/plausible.h"

namespace fleetloc::formats {
namespace {

constexpr std::array<absl::string_view, 3> kNamesOfTypes = {
    "sensor_msgs/LaserScan", "sensor_msgs/MultiEchoLaserScan", "sensor_msgs/PointCloud2"};

std::optional<LidarMessage> DecodeCloud(WireReader reader) {
  const Header header = ReadHeader(reader);
  if (!reader.ok()) return std::nullopt;
  const absl::StatusOr<CloudLayout> layout = ReadCloudLayout(reader);
  if (!layout.ok()) return LidarMessage{header, LidarType::kCloud, layout.status()};
  return LidarMessage{header, LidarType::kCloud, DecodePoints(*layout, header.stamp_s)};
}

}  // namespace

std::optional<LidarType> LidarTypeOf(absl::string_view name) {
  const auto* found = std::ranges::find(kNamesOfTypes, name);
  if (found == kNamesOfTypes.end()) return std::nullopt;
  return static_cast<LidarType>(found - kNamesOfTypes.begin());
}

absl::string_view NameOf(LidarType type) { return kNamesOfTypes[std::to_underlying(type)]; }

std::optional<SweepTimes> LidarMessage::sweep() const {
  if (!content.ok()) return std::nullopt;
  if (const auto* cloud = std::get_if<PointCloud>(&*content)) return cloud->sweep;
  const auto& scan = std::get<v1::Scan>(*content);
  const double length_s = scan.time_increment_s() * scan.ranges_m_size();
  if (length_s == 0) return std::nullopt;
  return SweepTimes{std::min(length_s, 0.0), std::max(length_s, 0.0)};
}

size_t LidarMessage::MemoryBytes() const {
  if (!content.ok()) return 0;
  const auto* cloud = std::get_if<PointCloud>(&*content);
  return cloud != nullptr ? cloud->x_m.capacity() * PointCloud::kPointBytes
                          : std::get<v1::Scan>(*content).ByteSizeLong();
}

std::optional<LidarMessage> DecodeLidarMessage(LidarType type, WireReader reader) {
  if (type == LidarType::kCloud) return DecodeCloud(reader);
  std::optional<LaserScan> decoded =
      type == LidarType::kMultiEcho ? DecodeMultiEchoScan(reader) : DecodeLaserScan(reader);
  if (!decoded) return std::nullopt;
  if (decoded->scan) return LidarMessage{decoded->header, type, *std::move(decoded->scan)};
  return LidarMessage{decoded->header, type,
                      absl::InvalidArgumentError(
                          absl::StrCat("a scan has absurd angles or over ", kMaxBeams, " beams"))};
}

}  // namespace fleetloc::formats
