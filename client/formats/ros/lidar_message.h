#pragma once

#include <optional>
#include <variant>

#include "absl/status/statusor.h"
#include "client/formats/ros/messages.h"
#include "client/formats/ros/point_cloud.h"

namespace fleetloc::formats {

// The messages that scans come from, in the order in which they are preferred.
enum class LidarType { kLaserScan, kMultiEcho, kCloud };

// `name` is as in "sensor_msgs/LaserScan".
std::optional<LidarType> LidarTypeOf(absl::string_view name);
absl::string_view NameOf(LidarType type);

// For telling the user.
inline constexpr char kLidarTypeNames[] =
    "sensor_msgs/LaserScan, MultiEchoLaserScan or PointCloud2";

struct LidarMessage {
  // When it was measured; absent if all at once.
  std::optional<SweepTimes> sweep() const;
  size_t MemoryBytes() const;

  Header header;
  LidarType type = LidarType::kLaserScan;
  // A scan has no mount yet. The error says why the message is of no use.
  absl::StatusOr<std::variant<v1::Scan, PointCloud>> content;
};

// Gives nothing for bytes that are not such a message.
std::optional<LidarMessage> DecodeLidarMessage(LidarType type, WireReader reader);

}  // namespace fleetloc::formats
