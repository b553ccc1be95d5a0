#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/ros/names.h"
#include "fleetloc/v1/localization.pb.h"
#include "fleetloc/v1/options.pb.h"

namespace fleetloc::formats {

// What an AMCL parameter file says that has a counterpart here; see docs/moving-from-amcl.md.
struct AmclParams {
  // Only what the file sets.
  v1::Options options;
  std::optional<v1::GaussianPrior> initial_pose;
  std::optional<uint64_t> seed;
  RosNames names;

  // These concern only the bridge. The defaults are Nav2's.
  std::string global_frame = "map";
  std::string map_topic = "map";
  double transform_tolerance_s = 1;
  bool tf_broadcast = true;
  bool first_map_only = false;
  bool use_sim_time = false;

  // For the user: names each parameter that was not applied, with the reason.
  std::vector<std::string> notes;
};

// Reads a Nav2 or ROS 1 parameter file. A value that cannot be used is an error that names it.
absl::StatusOr<AmclParams> ReadAmclParams(const std::filesystem::path& path);

// A Nav2 parameter file with the effective value of each option that has a counterpart.
std::string FormatAmclParams(const v1::Options& options);

}  // namespace fleetloc::formats
