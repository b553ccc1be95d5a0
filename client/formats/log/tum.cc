#include "client/formats/log/tum.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/formats/io/line_reader.h"
#include "client/formats/io/text.h"
#include "core/base/status_macros.h"

namespace fleetloc::formats {
namespace {

// Over a day at 100 Hz.
constexpr size_t kMaxTumPoses = 10'000'000;

absl::StatusOr<StampedPose> ParseTumLine(const LineReader& lines, absl::string_view line) {
  constexpr absl::string_view kForm =
      "; a line is \"stamp x y z qx qy qz qw\", with spaces between";
  constexpr std::array kNames = {"stamp", "x", "y", "z", "qx", "qy", "qz", "qw"};
  Words words(line.substr(0, line.find('#')));
  std::array<double, kNames.size()> values{};
  for (size_t i = 0; i < values.size(); ++i) {
    const std::optional<double> value = words.NextNumber<double>();
    if (!value) return lines.Error(absl::StrCat(words.Expected(kNames[i]), kForm));
    if (!std::isfinite(*value)) return lines.Error(absl::StrCat(kNames[i], " is ", *value));
    values[i] = *value;
  }
  if (!words.Next().empty()) return lines.Error(absl::StrCat("too many values", kForm));

  const auto [stamp_s, x_m, y_m, z_m, qx, qy, qz, qw] = values;
  const double length = std::sqrt(qx * qx + qy * qy + qz * qz + qw * qw);
  if (!(std::abs(length - 1) < 0.1)) {
    return lines.Error(absl::StrCat("the quaternion's length is ", length, ", not 1", kForm));
  }
  const double yaw_rad = std::atan2(2 * (qw * qz + qx * qy), qw * qw + qx * qx - qy * qy - qz * qz);
  return StampedPose{stamp_s, {x_m, y_m, yaw_rad}};
}

}  // namespace

absl::StatusOr<std::vector<StampedPose>> ReadTum(const std::filesystem::path& path) {
  FLEETLOC_ASSIGN_OR_RETURN(std::unique_ptr<Input> input, Input::Open(path));
  LineReader lines(path, std::move(input));
  std::vector<StampedPose> poses;
  while (true) {
    FLEETLOC_ASSIGN_OR_RETURN(const std::optional<absl::string_view> line, lines.Next());
    if (!line) break;
    if (poses.size() == kMaxTumPoses) {
      return lines.Error(absl::StrCat("past the limit of ", kMaxTumPoses, " poses"));
    }
    FLEETLOC_ASSIGN_OR_RETURN(poses.emplace_back(), ParseTumLine(lines, *line));
  }
  if (lines.cut_off()) return lines.Error("the compressed file is cut off");
  if (poses.empty()) return FileError(path, "holds no poses");
  std::ranges::sort(poses, {}, &StampedPose::stamp_s);
  return poses;
}

std::string FormatTumLine(const StampedPose& stamped) {
  const Pose& pose = stamped.pose;
  return absl::StrFormat("%.6f %.6f %.6f 0 0 0 %.9f %.9f\n", stamped.stamp_s, pose.x_m, pose.y_m,
                         std::sin(pose.yaw_rad / 2), std::cos(pose.yaw_rad / 2));
}

}  // namespace fleetloc::formats
