#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/bag/bag.h"
#include "client/formats/ros/names.h"
#include "client/formats/ros/scan_assembler.h"

namespace fleetloc::formats {

enum class TopicRole { kNone, kScan, kTf, kStaticTf, kOdometry };

TopicRole RoleOf(const Topic& topic);

// How to read a bag.
struct BagPlan {
  std::vector<std::string> scan_topics;
  // Empty if the odometry is in tf.
  std::string odom_topic;
  // Scan topics that were seen and not chosen.
  std::vector<std::string> other_scan_topics;
  // A note for each lidar topic that could not have been chosen.
  std::vector<std::string> unusable_topics;
  // Only the tf topics in the scans' namespaces, if there are any, since robots that share a bag
  // may use the same frame names.
  bool filter_tf_by_namespace = false;
  // Whether one topic was written after another, as scripts that combine bags do.
  bool topics_in_turn = false;
  // Prepared, and told of the mounts beforehand, since they may be recorded after the first scans.
  std::unique_ptr<ScanAssembler> assembler;

  bool Uses(const Topic& topic) const;
};

// Reads the first seconds of a bag, and more if something is missing, to choose topics and frames.
absl::StatusOr<BagPlan> SurveyBag(const std::filesystem::path& path,
                                  const std::vector<std::filesystem::path>& files,
                                  const NameChoices& names);

}  // namespace fleetloc::formats
