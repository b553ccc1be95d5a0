#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>

#include "absl/status/statusor.h"

namespace eprosima::fastdds::dds {
class DataWriter;
}

namespace fleetloc::bridge {

// The qualities of service that ROS 2 nodes use.
enum class Qos {
  // Best effort. As a subscriber's, it matches every publisher.
  kSensorData,
  kReliable,
  // Reliable, and a late subscriber gets the last message.
  kLatched,
};

struct RosTopic {
  // As in "/robot1/scan".
  std::string name;
  // As in "sensor_msgs/LaserScan".
  std::string type;
  Qos qos = Qos::kReliable;
};

// Valid as long as its node. Thread-safe.
class Publisher {
 public:
  Publisher() = default;
  explicit Publisher(eprosima::fastdds::dds::DataWriter* writer) : writer_(writer) {}

  // `message` is in CDR.
  void Publish(std::string message) const;
  bool HasSubscribers() const;

 private:
  eprosima::fastdds::dds::DataWriter* writer_ = nullptr;
};

// A member of a ROS 2 graph that passes serialized messages, by the conventions of ROS 2's own
// layer over Fast DDS (rmw_fastrtps).
class DdsNode {
 public:
  // Follows ROS_DOMAIN_ID, ROS_LOCALHOST_ONLY and ROS_AUTOMATIC_DISCOVERY_RANGE.
  static absl::StatusOr<std::unique_ptr<DdsNode>> Join();

  virtual ~DdsNode() = default;

  virtual absl::StatusOr<Publisher> Advertise(const RosTopic& topic) = 0;
  // Calls `on_message` on one of Fast DDS's threads with what other nodes publish.
  virtual absl::Status Subscribe(const RosTopic& topic,
                                 std::function<void(std::string)> on_message) = 0;
  // For a topic that has been subscribed to once, and not advertised. It may then get another type.
  virtual void Unsubscribe(const std::string& topic) = 0;

  // The types that other nodes now publish on `topic`, as RosTopic names them.
  virtual std::set<std::string> PublishedTypes(const std::string& topic) const = 0;
};

}  // namespace fleetloc::bridge
