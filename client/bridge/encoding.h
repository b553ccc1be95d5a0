#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "core/geometry/pose.h"
#include "fleetloc/v1/belief.pb.h"

// The ROS 2 messages that the bridge publishes, in CDR.
namespace fleetloc::bridge {

// As diagnostic_msgs/DiagnosticStatus.
struct Diagnosis {
  enum class Level : uint8_t { kOk = 0, kWarn = 1, kError = 2 };

  Level level = Level::kOk;
  std::string message;
  std::vector<std::pair<std::string, std::string>> values;
};

// tf2_msgs/TFMessage.
std::string EncodeTf(double stamp_s, const std::string& parent, const std::string& child,
                     const Pose& parent_from_child);
// geometry_msgs/PoseWithCovarianceStamped.
std::string EncodePose(const std::string& frame, const v1::Estimate& estimate);
// nav2_msgs/ParticleCloud.
std::string EncodeParticleCloud(const std::string& frame, const v1::Belief& belief);
// diagnostic_msgs/DiagnosticArray.
std::string EncodeDiagnostics(double stamp_s, const std::string& robot, const Diagnosis& diagnosis);

}  // namespace fleetloc::bridge
