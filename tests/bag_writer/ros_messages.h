#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

// ROS messages for tests, serialized by code that shares nothing with the readers.
namespace fleetloc::test {

struct RosScan {
  double stamp_s = 0;
  std::string frame = "laser";
  float angle_min_rad = -1;
  float angle_increment_rad = 0.5;
  float time_increment_s = 0;
  float range_min_m = 0.1F;
  float range_max_m = 10;
  std::vector<float> ranges_m = {1, 2, 3, 4, 5};
  std::vector<float> intensities;
  // With any, it is a MultiEchoLaserScan, and the two above are not used.
  std::vector<std::vector<float>> echoes_m;
  std::vector<std::vector<float>> echo_intensities;
};

struct RosField {
  enum Type : uint8_t {
    kInt8 = 1,
    kUint8,
    kInt16,
    kUint16,
    kInt32,
    kUint32,
    kFloat32,
    kFloat64,
    kInt64,
    kUint64
  };

  std::string name;
  uint32_t offset = 0;
  uint8_t type = kFloat32;
};

struct RosCloud {
  double stamp_s = 0;
  std::string frame = "laser";
  uint32_t height = 0;
  uint32_t width = 0;
  std::vector<RosField> fields;
  bool big_endian = false;
  uint32_t point_step = 0;
  uint32_t row_step = 0;
  std::string data;
};

// A TFMessage with one transform, or an Odometry message on a topic with "odom" in its name.
struct RosPose {
  double stamp_s = 0;
  std::string parent = "odom";
  std::string child = "base_link";
  std::array<double, 3> position_m = {};
  std::array<double, 3> roll_pitch_yaw_rad = {};

  // x, y, z, w.
  std::array<double, 4> Quaternion() const;
};

// Any other message, whose bytes are written as they are.
struct RosOther {
  std::string type;
  std::string bytes;
};

struct RosMessage {
  std::string topic;
  double arrival_s = 0;
  std::variant<RosScan, RosCloud, RosPose, RosOther> content;
};
using RosMessages = std::vector<RosMessage>;

enum class Wire { kRos1, kCdr, kBigEndianCdr, kXcdr2 };

std::string TypeOf(const RosMessage& message, Wire wire);
std::string Serialize(const RosMessage& message, Wire wire);

// Keeps the order of those that arrive together.
void SortByArrival(RosMessages& messages);

}  // namespace fleetloc::test
