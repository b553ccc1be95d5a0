#include "tests/bag_writer/ros_messages.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <utility>

namespace fleetloc::test {
namespace {

class FieldWriter {
 public:
  explicit FieldWriter(Wire wire) : wire_(wire) {}

  template <typename Number>
  void Put(Number number) {
    while (wire_ != Wire::kRos1 && body_.size() % sizeof(number) != 0) body_ += '\0';
    std::string bytes(reinterpret_cast<const char*>(&number), sizeof(number));
    if (wire_ == Wire::kBigEndianCdr) std::ranges::reverse(bytes);
    body_ += bytes;
  }

  void PutText(std::string text) {
    if (wire_ != Wire::kRos1) text += '\0';
    Put<uint32_t>(text.size());
    body_ += text;
  }

  void PutHeader(double stamp_s, const std::string& frame) {
    if (wire_ == Wire::kRos1) Put<uint32_t>(7);
    Put(static_cast<int32_t>(stamp_s));
    Put(static_cast<uint32_t>(std::round(std::fmod(stamp_s, 1) * 1e9)));
    PutText(frame);
  }

  std::string Finish() const {
    if (wire_ == Wire::kRos1) return body_;
    return std::string{0, wire_ == Wire::kCdr, 0, 0} + body_;
  }

 private:
  Wire wire_;
  std::string body_;
};

bool IsOdometry(const RosMessage& message) {
  return message.topic.find("odom") != std::string::npos;
}

void PutScan(const RosScan& scan, FieldWriter& writer) {
  writer.PutHeader(scan.stamp_s, scan.frame);
  const float angle_max_rad = 3.14F;
  const float scan_time_s = 0.1F;
  for (const float field :
       {scan.angle_min_rad, angle_max_rad, scan.angle_increment_rad, scan.time_increment_s,
        scan_time_s, scan.range_min_m, scan.range_max_m}) {
    writer.Put(field);
  }
  for (const std::vector<float>* values : {&scan.ranges_m, &scan.intensities}) {
    writer.Put<uint32_t>(values->size());
    for (const float value : *values) writer.Put(value);
  }
}

void PutPose(const RosPose& pose, bool odometry, FieldWriter& writer) {
  if (!odometry) writer.Put<uint32_t>(1);
  writer.PutHeader(pose.stamp_s, pose.parent);
  writer.PutText(pose.child);
  for (const double field : pose.position_m) writer.Put(field);
  for (const double field : pose.Quaternion()) writer.Put(field);
  // The pose's covariance, the twist and its covariance.
  for (int i = 0; odometry && i < 36 + 6 + 36; ++i) writer.Put(0.0);
}

}  // namespace

std::array<double, 4> RosPose::Quaternion() const {
  const auto [roll, pitch, yaw] = roll_pitch_yaw_rad;
  const double cr = std::cos(roll / 2), cp = std::cos(pitch / 2), cy = std::cos(yaw / 2);
  const double sr = std::sin(roll / 2), sp = std::sin(pitch / 2), sy = std::sin(yaw / 2);
  return {sr * cp * cy - cr * sp * sy, cr * sp * cy + sr * cp * sy, cr * cp * sy - sr * sp * cy,
          cr * cp * cy + sr * sp * sy};
}

std::string TypeOf(const RosMessage& message, Wire wire) {
  if (const auto* other = std::get_if<RosOther>(&message.content)) return other->type;
  const std::string infix = wire == Wire::kRos1 ? "/" : "/msg/";
  if (std::holds_alternative<RosScan>(message.content)) return "sensor_msgs" + infix + "LaserScan";
  return IsOdometry(message) ? "nav_msgs" + infix + "Odometry" : "tf2_msgs" + infix + "TFMessage";
}

std::string Serialize(const RosMessage& message, Wire wire) {
  if (const auto* other = std::get_if<RosOther>(&message.content)) return other->bytes;
  FieldWriter writer(wire);
  if (const auto* scan = std::get_if<RosScan>(&message.content)) {
    PutScan(*scan, writer);
  } else {
    PutPose(std::get<RosPose>(message.content), IsOdometry(message), writer);
  }
  return writer.Finish();
}

void SortByArrival(RosMessages& messages) {
  std::multimap<double, RosMessage> by_arrival;
  for (RosMessage& message : messages) by_arrival.emplace(message.arrival_s, message);
  messages.clear();
  for (auto& [arrival_s, message] : by_arrival) messages.push_back(std::move(message));
}

}  // namespace fleetloc::test
