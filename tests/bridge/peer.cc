#include "tests/bridge/peer.h"

#include <dds/dds.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <span>
#include <stdexcept>
#include <utility>

#include "ros2.h"

namespace fleetloc::test {
namespace {

constexpr char kLoopbackOnly[] =
    "<General><Interfaces><NetworkInterface address='127.0.0.1'/></Interfaces>"
    "<AllowMulticast>false</AllowMulticast></General>"
    "<Discovery><ParticipantIndex>auto</ParticipantIndex><MaxAutoParticipantIndex>30</"
    "MaxAutoParticipantIndex>"
    "<Peers><Peer address='127.0.0.1'/></Peers></Discovery>";

int32_t Checked(int32_t result) {
  if (result < 0) throw std::runtime_error(dds_strretcode(result));
  return result;
}

char* Borrow(const std::string& text) { return const_cast<char*>(text.c_str()); }

template <typename Sequence, typename Element>
void Lend(const Element* elements, size_t count, Sequence& sequence) {
  sequence._buffer = const_cast<Element*>(elements);
  sequence._length = sequence._maximum = count;
}

template <typename Sequence>
auto Elements(const Sequence& sequence) {
  return std::span(sequence._buffer, sequence._length);
}

::Header MakeHeader(double stamp_s, const std::string& frame) {
  return {static_cast<int32_t>(stamp_s),
          static_cast<uint32_t>(std::round(std::fmod(stamp_s, 1) * 1e9)), Borrow(frame)};
}

Pose3 MakePose(const RosPose& pose) {
  Pose3 result{};
  std::ranges::copy(pose.position_m, result.position);
  std::ranges::copy(pose.Quaternion(), result.orientation);
  return result;
}

Pose3 MakePose(double x_m, double y_m, double yaw_rad) {
  return MakePose({.position_m = {x_m, y_m}, .roll_pitch_yaw_rad = {0, 0, yaw_rad}});
}

HeardPose Heard(const ::Header& header, const Pose3& pose) {
  return {header.sec + header.nanosec / 1e9,
          header.frame_id,
          {pose.position[0], pose.position[1],
           2 * std::atan2(pose.orientation[2], pose.orientation[3])}};
}

}  // namespace

Peer::Peer(uint32_t domain, std::string robot) : robot_(std::move(robot)) {
  setenv("CYCLONEDDS_URI", kLoopbackOnly, /*overwrite=*/1);
  participant_ = Checked(dds_create_participant(domain, nullptr, nullptr));
  // Writers are discovered in order, so this one is known by the time that any other is heard.
  Endpoint(true, "/tf_static", tf2_msgs_msg_dds__TFMessage__desc, Qos::kLatched);
}

Peer::~Peer() { dds_delete(participant_); }

int32_t Peer::Endpoint(bool writes, const std::string& topic, const dds_topic_descriptor& type,
                       Qos qos) {
  int32_t& endpoint = endpoints_[{writes, topic}];
  if (endpoint != 0) return endpoint;
  const std::string name = topic == "/diagnostics" ? "rt" + topic : "rt/" + robot_ + topic;
  const int32_t found =
      Checked(dds_create_topic(participant_, &type, name.c_str(), nullptr, nullptr));
  dds_qos_t* policies = dds_create_qos();
  dds_qset_reliability(
      policies, qos == Qos::kBestEffort ? DDS_RELIABILITY_BEST_EFFORT : DDS_RELIABILITY_RELIABLE,
      DDS_SECS(60));
  dds_qset_durability(
      policies, qos == Qos::kLatched ? DDS_DURABILITY_TRANSIENT_LOCAL : DDS_DURABILITY_VOLATILE);
  dds_qset_history(policies, DDS_HISTORY_KEEP_LAST, 10000);
  dds_qset_ignorelocal(policies, DDS_IGNORELOCAL_PARTICIPANT);
  endpoint =
      (writes ? dds_create_writer : dds_create_reader)(participant_, found, policies, nullptr);
  dds_delete_qos(policies);
  return Checked(endpoint);
}

void Peer::Publish(const RosMessage& message) {
  if (const auto* scan = std::get_if<RosScan>(&message.content)) {
    sensor_msgs_msg_dds__LaserScan_ sample = {.header = MakeHeader(scan->stamp_s, scan->frame),
                                              .angle_min = scan->angle_min_rad,
                                              .angle_increment = scan->angle_increment_rad,
                                              .time_increment = scan->time_increment_s,
                                              .range_min = scan->range_min_m,
                                              .range_max = scan->range_max_m};
    Lend(scan->ranges_m.data(), scan->ranges_m.size(), sample.ranges);
    Checked(dds_write(
        Endpoint(true, message.topic, sensor_msgs_msg_dds__LaserScan__desc, Qos::kBestEffort),
        &sample));
    return;
  }
  if (const auto* cloud = std::get_if<RosCloud>(&message.content)) {
    std::vector<PointField> fields;
    fields.reserve(cloud->fields.size());
    for (const RosField& field : cloud->fields)
      fields.push_back({Borrow(field.name), field.offset, field.type, 1});
    sensor_msgs_msg_dds__PointCloud2_ sample = {.header = MakeHeader(cloud->stamp_s, cloud->frame),
                                                .height = cloud->height,
                                                .width = cloud->width,
                                                .point_step = cloud->point_step,
                                                .row_step = cloud->row_step};
    Lend(fields.data(), fields.size(), sample.fields);
    Lend(reinterpret_cast<const uint8_t*>(cloud->data.data()), cloud->data.size(), sample.data);
    Checked(dds_write(
        Endpoint(true, message.topic, sensor_msgs_msg_dds__PointCloud2__desc, Qos::kBestEffort),
        &sample));
    return;
  }
  const auto& pose = std::get<RosPose>(message.content);
  const StampedTransform3 transform = {MakeHeader(pose.stamp_s, pose.parent), Borrow(pose.child),
                                       MakePose(pose)};
  tf2_msgs_msg_dds__TFMessage_ sample{};
  Lend(&transform, 1, sample.transforms);
  const Qos qos = message.topic == "/tf_static" ? Qos::kLatched : Qos::kReliable;
  Checked(
      dds_write(Endpoint(true, message.topic, tf2_msgs_msg_dds__TFMessage__desc, qos), &sample));
}

void Peer::PublishMap(const v1::OccupancyGrid& grid) {
  const std::string frame = "map";
  nav_msgs_msg_dds__OccupancyGrid_ sample = {
      .header = MakeHeader(0, frame),
      .resolution = static_cast<float>(grid.resolution_m()),
      .width = grid.width(),
      .height = grid.height(),
      .origin = MakePose(grid.origin().x_m(), grid.origin().y_m(), grid.origin().yaw_rad())};
  Lend(reinterpret_cast<const uint8_t*>(grid.cells().data()), grid.cells().size(), sample.data);
  Checked(dds_write(Endpoint(true, "/map", nav_msgs_msg_dds__OccupancyGrid__desc, Qos::kLatched),
                    &sample));
}

void Peer::PublishInitialPose(const Pose& pose, const std::string& frame) {
  const geometry_msgs_msg_dds__PoseWithCovarianceStamped_ sample = {
      MakeHeader(0, frame), MakePose(pose.x_m, pose.y_m, pose.yaw_rad)};
  Checked(
      dds_write(Endpoint(true, "/initialpose",
                         geometry_msgs_msg_dds__PoseWithCovarianceStamped__desc, Qos::kReliable),
                &sample));
}

template <typename Message, typename Function>
void Peer::TakeAll(const std::string& topic, const dds_topic_descriptor& type, Qos qos,
                   Function use) {
  const int32_t reader = Endpoint(false, topic, type, qos);
  dds_sample_info_t info;
  for (void* sample = nullptr; Checked(dds_take(reader, &sample, &info, 1, 1)) == 1;
       sample = nullptr) {
    if (info.valid_data) use(*static_cast<const Message*>(sample));
    dds_return_loan(reader, &sample, 1);
  }
}

const std::vector<HeardPose>& Peer::Poses(const std::string& topic) {
  TakeAll<geometry_msgs_msg_dds__PoseWithCovarianceStamped_>(
      "/" + topic, geometry_msgs_msg_dds__PoseWithCovarianceStamped__desc, Qos::kLatched,
      [&](const auto& sample) {
        poses_[topic].emplace_back(Heard(sample.header, sample.pose)).covariance = {
            .xx = sample.covariance[0],
            .yy = sample.covariance[7],
            .yaw_yaw = sample.covariance[35]};
      });
  return poses_[topic];
}

const std::vector<HeardPose>& Peer::Transforms() {
  TakeAll<tf2_msgs_msg_dds__TFMessage_>(
      "/tf", tf2_msgs_msg_dds__TFMessage__desc, Qos::kReliable, [&](const auto& sample) {
        for (const StampedTransform3& one : Elements(sample.transforms)) {
          transforms_.emplace_back(Heard(one.header, one.transform)).frames +=
              std::string(">") + one.child_frame_id;
        }
      });
  return transforms_;
}

std::optional<Point> Peer::ParticleMean() {
  TakeAll<nav2_msgs_msg_dds__ParticleCloud_>(
      "/particle_cloud", nav2_msgs_msg_dds__ParticleCloud__desc, Qos::kBestEffort,
      [&](const auto& sample) {
        particle_mean_ = Point();
        for (const WeightedPose3& particle : Elements(sample.particles)) {
          particle_mean_->x_m += particle.weight * particle.pose.position[0];
          particle_mean_->y_m += particle.weight * particle.pose.position[1];
        }
      });
  return particle_mean_;
}

const HeardStatus& Peer::Status() {
  TakeAll<diagnostic_msgs_msg_dds__DiagnosticArray_>(
      "/diagnostics", diagnostic_msgs_msg_dds__DiagnosticArray__desc, Qos::kReliable,
      [&](const auto& sample) {
        for (const DiagnosticStatus& status : Elements(sample.status)) {
          if (status.hardware_id != robot_) continue;
          status_ = {status.level, status.message};
          for (const KeyValue& entry : Elements(status.values))
            status_.values[entry.key] = entry.value;
        }
      });
  return status_;
}

}  // namespace fleetloc::test
