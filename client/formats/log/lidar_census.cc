#include "client/formats/log/lidar_census.h"

#include <algorithm>
#include <cmath>

#include "client/formats/ros/robot_frames.h"
#include "core/base/status_macros.h"

namespace fleetloc::formats {
namespace {

// From the first scan on.
constexpr double kCensusSeconds = 10;
// A plain scan is preferred, and the node that makes it from a cloud may start well after the
// driver.
constexpr double kWaitForPlainScanSeconds = 30;

// Without decoding a cloud's points.
absl::StatusOr<LidarTopic> Describe(const BagMessage& message) {
  absl::Status undecodable = absl::InvalidArgumentError(
      "its messages are damaged, or are not in ROS 1's encoding, plain CDR or plain XCDR2");
  LidarTopic topic = {.name = message.topic->name, .type = *LidarTypeOf(message.topic->type)};
  if (topic.type != LidarType::kCloud) {
    const std::optional<LidarMessage> scan = DecodeLidarMessage(topic.type, message.reader());
    if (!scan) return undecodable;
    topic.frame = scan->header.frame;
    if (scan->content.ok()) topic.size = std::get<v1::Scan>(*scan->content).ranges_m_size();
    return topic;
  }
  WireReader reader = message.reader();
  topic.frame = ReadHeader(reader).frame;
  if (!reader.ok()) return undecodable;
  FLEETLOC_RETURN_IF_ERROR(CheckNotWorldFrame(topic.frame));
  FLEETLOC_ASSIGN_OR_RETURN(const CloudLayout layout, ReadCloudLayout(reader));
  topic.size = layout.point_count();
  topic.has_point_times = layout.time.has_value();
  return topic;
}

}  // namespace

void LidarCensus::Declare(const Topic& topic) {
  expects_plain_scans_ |= LidarTypeOf(topic.type) == LidarType::kLaserScan;
}

bool LidarCensus::Add(const BagMessage& message) {
  const std::string& name = message.topic->name;
  const absl::StatusOr<LidarTopic> heard = Describe(message);
  if (!heard.ok()) {
    if (!topics_.contains(name)) problems_.emplace(name, heard.status().message());
    return false;
  }
  problems_.erase(name);
  if (!first_message_s_) first_message_s_ = message.arrival_s;
  if (!first_plain_scan_s_ && heard->type == LidarType::kLaserScan) {
    first_plain_scan_s_ = message.arrival_s;
  }
  const auto [known, is_new] = topics_.emplace(name, *heard);
  LidarTopic& topic = known->second;
  topic.repeats = !is_new;
  topic.size = std::max(topic.size, heard->size);
  topic.has_point_times |= heard->has_point_times;
  return is_new;
}

bool LidarCensus::IsComplete(double now_s) const {
  const auto has_passed = [&](double duration_s, const std::optional<double>& since_s) {
    return since_s && std::abs(now_s - *since_s) > duration_s;
  };
  if (topics_are_named_) return has_passed(kCensusSeconds, first_message_s_);
  return expects_plain_scans_ ? has_passed(kCensusSeconds, first_plain_scan_s_)
                              : has_passed(kWaitForPlainScanSeconds, first_message_s_);
}

}  // namespace fleetloc::formats
