#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/geometry/pose.h"

// TUM trajectories: one `stamp x y z qx qy qz qw` on each line.
namespace fleetloc::formats {

struct StampedPose {
  double stamp_s = 0;
  Pose pose;
};

// At least one pose, sorted by stamp. Height, roll and pitch are dropped.
absl::StatusOr<std::vector<StampedPose>> ReadTum(const std::filesystem::path& path);

// One line, with its line feed.
std::string FormatTumLine(const StampedPose& stamped);

}  // namespace fleetloc::formats
