#include "client/cli/option_flags.h"

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "client/cli/console.h"
#include "client/formats/config/config_file.h"
#include "core/base/status_macros.h"
#include "core/options/options.h"

namespace fleetloc::cli {

void OptionFlags::AddTo(Command command) {
  command.Option("--amcl-params", "FILE", amcl_params_, "A Nav2 or ROS 1 AMCL parameter file.");
  command.Option("--config", "FILE", config_, "A YAML file of options; overrides --amcl-params.");
  command.Option("--set", "OPTION=VALUE", assignments_,
                 "Overrides one option; may be repeated. `fleetloc options` lists them.");
}

absl::StatusOr<formats::AmclParams> OptionFlags::Read() const {
  formats::AmclParams params;
  if (!amcl_params_.empty()) {
    FLEETLOC_ASSIGN_OR_RETURN(params, formats::ReadAmclParams(amcl_params_));
    PrintNotes(params.notes);
  }
  if (!config_.empty()) {
    FLEETLOC_ASSIGN_OR_RETURN(const v1::Options config, formats::ReadConfigFile(config_));
    params.options.MergeFrom(config);
  }
  for (const absl::string_view assignment : assignments_) {
    const size_t equals = assignment.find('=');
    if (equals == absl::string_view::npos) {
      return absl::InvalidArgumentError(absl::StrCat(
          "--set is '", assignment, "'; it must be OPTION=VALUE, as in scan.max_beams=90"));
    }
    FLEETLOC_RETURN_IF_ERROR(SetOption(absl::StripAsciiWhitespace(assignment.substr(0, equals)),
                                       assignment.substr(equals + 1), params.options));
  }
  FLEETLOC_RETURN_IF_ERROR(ValidateOptions(params.options));
  return params;
}

void AddRosNameFlags(Command command, formats::RosNames& names) {
  command.Option("--scan-topic", "TOPIC", names.scan_topics,
                 "A lidar's topic, of scans or point clouds; may be repeated.");
  command.Option("--odom-topic", "TOPIC", names.odom_topic, "Takes odometry from here, not tf.");
  command.Option("--odom-frame", "FRAME", names.odom_frame, "The odometry's frame.");
  command.Option("--base-frame", "FRAME", names.base_frame, "The robot's frame.");
  command.Option("--mount", "FRAME=X,Y,Z,ROLL,PITCH,YAW", names.mounts,
                 "A lidar's pose in the base frame, used instead of tf; may be repeated.");
  command.Option("--height-band", "MIN,MAX", names.height_band,
                 "The heights above the floor at which a point cloud is used.");
}

}  // namespace fleetloc::cli
