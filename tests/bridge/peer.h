#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/geometry/pose.h"
#include "fleetloc/v1/map.pb.h"
#include "tests/bag_writer/ros_messages.h"

struct dds_topic_descriptor;  // NOLINT(readability-identifier-naming): Cyclone DDS names it.

namespace fleetloc::test {

struct HeardPose {
  double stamp_s = 0;
  // "map", or "map>odom" for a transform.
  std::string frames;
  Pose pose;
  Covariance covariance;
};

struct HeardStatus {
  int level = -1;
  std::string message;
  std::map<std::string, std::string> values;
};

// The rest of a ROS 2 robot, on Cyclone DDS, with its own serialization and the qualities of
// service of Nav2's nodes. It uses loopback only, without multicast.
class Peer {
 public:
  // `robot` is the namespace. Other test runs on this machine may share the domain.
  Peer(uint32_t domain, std::string robot);
  ~Peer();
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;

  // A scan, a cloud, or a transform.
  void Publish(const RosMessage& message);
  void PublishMap(const v1::OccupancyGrid& grid);
  void PublishInitialPose(const Pose& pose, const std::string& frame = "map");

  // Each subscribes with its first call, and gives all that has arrived since.
  const std::vector<HeardPose>& Poses(const std::string& topic = "amcl_pose");
  const std::vector<HeardPose>& Transforms();
  // The last cloud's weighted mean position.
  std::optional<Point> ParticleMean();
  const HeardStatus& Status();

 private:
  enum class Qos { kBestEffort, kReliable, kLatched };

  int32_t Endpoint(bool writes, const std::string& topic, const dds_topic_descriptor& type,
                   Qos qos);
  template <typename Message, typename Function>
  void TakeAll(const std::string& topic, const dds_topic_descriptor& type, Qos qos, Function use);

  std::string robot_;
  int32_t participant_ = 0;
  std::map<std::pair<bool, std::string>, int32_t> endpoints_;

  std::map<std::string, std::vector<HeardPose>> poses_;
  std::vector<HeardPose> transforms_;
  std::optional<Point> particle_mean_;
  HeardStatus status_;
};

}  // namespace fleetloc::test
