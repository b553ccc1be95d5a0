#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "client/formats/ros/transform.h"
#include "client/formats/ros/wire_reader.h"
#include "fleetloc/v1/map.pb.h"
#include "fleetloc/v1/observation.pb.h"

// The ROS messages that localization needs. Their fields are the same in ROS 1 and ROS 2, but for a
// sequence number in ROS 1's header.
namespace fleetloc::formats {

struct Header {
  double stamp_s = 0;
  // Without ROS 1's leading slash.
  std::string frame;
};

struct LaserScan {
  Header header;
  // Without a mount. Absent if its angles are garbage or it has more than kMaxBeams.
  std::optional<v1::Scan> scan;
};

// The pose of `child` in the header's frame. It may be garbage.
struct StampedTransform {
  Header header;
  std::string child;
  Transform parent_from_child;
};

// A pose in the header's frame. It may be garbage.
struct PoseEstimate {
  Header header;
  Transform pose;
  // Of x, y and yaw, with the heading independent of the position, as AMCL takes it.
  Covariance covariance;
};

// Each gives nothing for bytes that are not such a message.
std::optional<LaserScan> DecodeLaserScan(WireReader reader);               // sensor_msgs/LaserScan
std::optional<std::vector<StampedTransform>> DecodeTf(WireReader reader);  // tf2_msgs/TFMessage
std::optional<StampedTransform> DecodeOdometry(WireReader reader);         // nav_msgs/Odometry

// sensor_msgs/MultiEchoLaserScan. Each beam reads its farthest echo, since the nearer ones are of
// dust, glass and edges.
std::optional<LaserScan> DecodeMultiEchoScan(WireReader reader);
// geometry_msgs/PoseWithCovarianceStamped.
std::optional<PoseEstimate> DecodePoseEstimate(WireReader reader);
// nav_msgs/OccupancyGrid. It comes out just as from the file that the map server read.
std::optional<v1::OccupancyGrid> DecodeOccupancyGrid(WireReader reader);

// Parts of messages.
double ReadTime(WireReader& reader);
Header ReadHeader(WireReader& reader);
// geometry_msgs/Pose and geometry_msgs/Transform alike.
Transform ReadTransform(WireReader& reader);

std::string FrameName(absl::string_view frame_id);

}  // namespace fleetloc::formats
