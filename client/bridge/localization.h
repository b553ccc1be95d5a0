#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "client/bridge/config.h"
#include "client/bridge/correction.h"
#include "client/bridge/dds_node.h"
#include "client/bridge/encoding.h"
#include "client/bridge/server_link.h"
#include "client/formats/ros/scan_assembler.h"

namespace fleetloc::bridge {

struct Outputs {
  // Absent if the transform is not to be published.
  std::optional<Publisher> tf;
  Publisher pose;
};

// Does the work of the amcl node, on one thread: takes the robot's messages and the server's
// estimates, and publishes the pose and the transform. Times are seconds of a steady clock.
class Localization {
 public:
  Localization(const Config& config, const client::Client& client, const Outputs& outputs,
               std::function<void(const v1::Estimate&)> on_estimate);

  // These return false for a message that cannot be decoded.
  bool OnScan(const std::string& topic, formats::LidarType type, const formats::WireReader& message,
              double now_s);
  bool OnTf(bool is_static, const formats::WireReader& message, double now_s);
  bool OnOdometry(const formats::WireReader& message, double now_s);
  bool OnInitialPose(const formats::WireReader& message, double now_s);
  bool OnMap(const formats::WireReader& message);

  // `type` is what is published on a scan topic and cannot be used, or empty.
  void SetUnusableType(const std::string& topic, std::string type) {
    scan_topics_[topic].unusable_type = std::move(type);
  }

  // For what `on_estimate` was called with.
  void OnEstimate(const v1::Estimate& estimate, double now_s);

  // Call it after each of the above, and several times a second.
  void Advance(double now_s);

  Diagnosis Diagnose(double now_s) const;
  formats::Notes& notes() { return assembler_.notes(); }
  // The robot's own time, or zero without odometry.
  double stamp_s() const { return odometry_ ? odometry_->moment.stamp_s : 0; }

 private:
  struct ScanTopic {
    std::optional<double> last_s;
    std::string unusable_type;
  };

  void PublishTransform();
  bool OdometryHasStopped(double now_s) const;
  std::vector<std::string> MissingInput(double now_s) const;
  // The map-to-odom transform that another node publishes.
  std::optional<Pose> OtherTransform(double now_s) const;
  void CompareWithOther(const Pose& other, Diagnosis& diagnosis,
                        std::vector<std::string>& problems) const;

  const Config& config_;
  const Outputs outputs_;
  formats::ScanAssembler assembler_;
  Correction correction_;
  ServerLink link_;

  std::map<std::string, ScanTopic> scan_topics_;
  // What a scan last lacked, and when.
  absl::Status scan_problem_;
  double scan_problem_s_ = 0;
  bool has_map_message_ = false;
  std::optional<formats::OdometrySample> odometry_;
  std::optional<double> published_stamp_s_;
};

}  // namespace fleetloc::bridge
