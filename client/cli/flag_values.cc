#include "client/cli/flag_values.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/formats/io/plausible.h"
#include "client/formats/ros/messages.h"
#include "client/formats/ros/names.h"

namespace fleetloc::cli {
namespace {

absl::Status ParseNumbers(const std::string& text, absl::string_view form,
                          std::initializer_list<double*> values) {
  const std::vector<absl::string_view> parts = absl::StrSplit(text, ',');
  bool valid = parts.size() == values.size();
  for (size_t i = 0; valid && i < parts.size(); ++i) {
    double* value = values.begin()[i];
    valid = absl::SimpleAtod(parts[i], value) && std::isfinite(*value);
  }
  if (valid) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("'", text, "' is not ", form));
}

}  // namespace

absl::Status ParseFlag(const std::string& text, std::string& value) {
  value = text;
  return absl::OkStatus();
}

absl::Status ParseFlag(const std::string& text, std::filesystem::path& value) {
  value = text;
  return absl::OkStatus();
}

absl::Status ParseFlag(const std::string& text, std::vector<std::string>& values) {
  values.push_back(text);
  return absl::OkStatus();
}

absl::Status ParseFlag(const std::string& text, double& value) {
  return ParseNumbers(text, "a finite number", {&value});
}

absl::Status ParseFlag(const std::string& text, Pose& value) {
  return ParseNumbers(text, "X,Y,YAW in metres and radians, as in 1.5,-2,0.3",
                      {&value.x_m, &value.y_m, &value.yaw_rad});
}

absl::Status ParseFlag(const std::string& text, Region& value) {
  return ParseNumbers(text, "MIN_X,MIN_Y,MAX_X,MAX_Y in metres, as in -2,0,8,5.5",
                      {&value.min.x_m, &value.min.y_m, &value.max.x_m, &value.max.y_m});
}

absl::Status ParseFlag(const std::string& text, formats::GivenMounts& mounts) {
  const size_t equals = text.rfind('=');
  double x_m = 0, y_m = 0, z_m = 0, roll_rad = 0, pitch_rad = 0, yaw_rad = 0;
  if (equals == std::string::npos ||
      !ParseNumbers(text.substr(equals + 1), "",
                    {&x_m, &y_m, &z_m, &roll_rad, &pitch_rad, &yaw_rad})
           .ok() ||
      std::hypot(x_m, y_m, z_m) > formats::kMaxMountMetres) {
    return absl::InvalidArgumentError(absl::StrCat(
        "'", text, "' is not FRAME=X,Y,Z,ROLL,PITCH,YAW in metres and radians and within ",
        formats::kMaxMountMetres, " m, as in laser=0.2,0,0.3,0,0,3.14"));
  }
  v1::Mount mount;
  mount.set_x_m(x_m);
  mount.set_y_m(y_m);
  mount.set_z_m(z_m);
  mount.set_roll_rad(roll_rad);
  mount.set_pitch_rad(pitch_rad);
  mount.set_yaw_rad(yaw_rad);
  mounts[formats::FrameName(text.substr(0, equals))] = formats::ToTransform(mount);
  return absl::OkStatus();
}

absl::Status ParseFlag(const std::string& text, formats::HeightBand& value) {
  if (ParseNumbers(text, "", {&value.min_m, &value.max_m}).ok() && value.min_m < value.max_m) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrCat("'", text, "' is not MIN,MAX in metres with MIN below MAX, as in 0.2,1.5"));
}

absl::Status CheckOutputPath(const std::string& flag, const std::filesystem::path& path,
                             const std::vector<std::string>& extensions) {
  std::error_code ignored;
  if (path.empty() || std::filesystem::is_other(path, ignored)) return absl::OkStatus();
  const auto refuse = [&](const std::string& rule) {
    return absl::InvalidArgumentError(absl::StrCat(flag, " is '", path.string(), "'; ", rule));
  };
  if (std::ranges::count(extensions, absl::AsciiStrToLower(path.extension().string())) == 0) {
    return refuse("it must end in " + absl::StrJoin(extensions, " or "));
  }
  if (path.has_parent_path() && !std::filesystem::is_directory(path.parent_path(), ignored)) {
    return refuse("there is no such folder");
  }
  return absl::OkStatus();
}

}  // namespace fleetloc::cli
