#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/command.h"
#include "client/formats/config/amcl_params.h"
#include "client/formats/ros/names.h"

namespace fleetloc::cli {

// --amcl-params, --config and --set, each of which overrides the one before.
class OptionFlags {
 public:
  void AddTo(Command command);

  // `options` holds all three flags' options, validated. The other fields are the AMCL file's, or
  // defaults. Prints the file's notes.
  absl::StatusOr<formats::AmclParams> Read() const;

 private:
  std::filesystem::path amcl_params_;
  std::filesystem::path config_;
  std::vector<std::string> assignments_;
};

// --scan-topic, --odom-topic, --odom-frame and --base-frame.
void AddRosNameFlags(Command command, formats::RosNames& names);

}  // namespace fleetloc::cli
