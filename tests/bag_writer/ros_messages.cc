#include "tests/bag_writer/ros_messages.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <map>
#include <utility>

namespace fleetloc::test {
namespace {

class FieldWriter {
 public:
  explicit FieldWriter(Wire wire) : wire_(wire) {}

  template <typename Number>
  void Put(Number number) {
    const size_t alignment = wire_ == Wire::kXcdr2 && sizeof(number) == 8 ? 4 : sizeof(number);
    while (wire_ != Wire::kRos1 && body_.size() % alignment != 0) body_ += '\0';
    std::string bytes(reinterpret_cast<const char*>(&number), sizeof(number));
    if (wire_ == Wire::kBigEndianCdr) std::ranges::reverse(bytes);
    body_ += bytes;
  }

  void PutText(std::string text) {
    if (wire_ != Wire::kRos1) text += '\0';
    PutBytes(text);
  }

  void PutBytes(const std::string& bytes) {
    Put<uint32_t>(bytes.size());
    body_ += bytes;
  }

  void PutFloats(const std::vector<float>& values) {
    Put<uint32_t>(values.size());
    for (const float value : values) Put(value);
  }

  // A list of messages, each written by `put`.
  template <typename Element, typename Function>
  void PutList(const std::vector<Element>& elements, Function put) {
    if (wire_ == Wire::kXcdr2) Put<uint32_t>(0);
    const size_t start = body_.size();
    Put<uint32_t>(elements.size());
    for (const Element& element : elements) put(element);
    const uint32_t bytes = body_.size() - start;
    if (wire_ == Wire::kXcdr2) std::memcpy(&body_[start - sizeof(bytes)], &bytes, sizeof(bytes));
  }

  void PutHeader(double stamp_s, const std::string& frame) {
    if (wire_ == Wire::kRos1) Put<uint32_t>(7);
    Put(static_cast<int32_t>(stamp_s));
    Put(static_cast<uint32_t>(std::round(std::fmod(stamp_s, 1) * 1e9)));
    PutText(frame);
  }

  std::string Finish() const {
    if (wire_ == Wire::kRos1) return body_;
    const char kind = wire_ == Wire::kXcdr2 ? 7 : static_cast<char>(wire_ == Wire::kCdr);
    return std::string{0, kind, 0, 0} + body_;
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
  if (scan.echoes_m.empty()) {
    writer.PutFloats(scan.ranges_m);
    writer.PutFloats(scan.intensities);
    return;
  }
  for (const auto* beams : {&scan.echoes_m, &scan.echo_intensities}) {
    writer.PutList(*beams, [&](const std::vector<float>& echoes) { writer.PutFloats(echoes); });
  }
}

void PutCloud(const RosCloud& cloud, FieldWriter& writer) {
  writer.PutHeader(cloud.stamp_s, cloud.frame);
  writer.Put(cloud.height);
  writer.Put(cloud.width);
  writer.PutList(cloud.fields, [&](const RosField& field) {
    writer.PutText(field.name);
    writer.Put(field.offset);
    writer.Put(field.type);
    writer.Put<uint32_t>(1);  // count
  });
  writer.Put(cloud.big_endian);
  writer.Put(cloud.point_step);
  writer.Put(cloud.row_step);
  writer.PutBytes(cloud.data);
  writer.Put(false);  // is_dense
}

void PutPose(const RosPose& pose, bool odometry, FieldWriter& writer) {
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
  if (const auto* scan = std::get_if<RosScan>(&message.content)) {
    return "sensor_msgs" + infix + (scan->echoes_m.empty() ? "LaserScan" : "MultiEchoLaserScan");
  }
  if (std::holds_alternative<RosCloud>(message.content))
    return "sensor_msgs" + infix + "PointCloud2";
  return IsOdometry(message) ? "nav_msgs" + infix + "Odometry" : "tf2_msgs" + infix + "TFMessage";
}

std::string Serialize(const RosMessage& message, Wire wire) {
  if (const auto* other = std::get_if<RosOther>(&message.content)) return other->bytes;
  FieldWriter writer(wire);
  if (const auto* scan = std::get_if<RosScan>(&message.content)) {
    PutScan(*scan, writer);
  } else if (const auto* cloud = std::get_if<RosCloud>(&message.content)) {
    PutCloud(*cloud, writer);
  } else if (IsOdometry(message)) {
    PutPose(std::get<RosPose>(message.content), true, writer);
  } else {
    writer.PutList(std::vector{std::get<RosPose>(message.content)},
                   [&](const RosPose& pose) { PutPose(pose, false, writer); });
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
