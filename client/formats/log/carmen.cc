#include <array>
#include <cmath>
#include <numbers>
#include <optional>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "client/formats/io/plausible.h"
#include "client/formats/io/text.h"
#include "client/formats/log/text_log.h"
#include "core/base/status_macros.h"
#include "proto/convert.h"

namespace fleetloc::formats {
namespace {

constexpr double kDegree = std::numbers::pi / 180;

absl::StatusOr<double> TakeNumber(Words& words, absl::string_view name) {
  if (const std::optional<double> value = words.NextNumber<double>()) return *value;
  return absl::InvalidArgumentError(words.Expected(name));
}

absl::Status SkipNumbers(Words& words, uint32_t count, absl::string_view name) {
  while (count-- > 0) FLEETLOC_RETURN_IF_ERROR(TakeNumber(words, name).status());
  return absl::OkStatus();
}

absl::StatusOr<uint32_t> TakeCount(Words& words, absl::string_view name) {
  FLEETLOC_ASSIGN_OR_RETURN(const double count, TakeNumber(words, name));
  if (count >= 0 && count <= kMaxBeams && count == std::floor(count)) {
    return static_cast<uint32_t>(count);
  }
  return absl::InvalidArgumentError(
      absl::StrCat(name, " is ", count, "; expected a whole number from 0 to ", kMaxBeams));
}

absl::Status TakeRanges(Words& words, v1::Scan& scan) {
  FLEETLOC_ASSIGN_OR_RETURN(const uint32_t count, TakeCount(words, "the count of ranges"));
  auto& ranges_m = *scan.mutable_ranges_m();
  ranges_m.Reserve(static_cast<int>(count));
  for (uint32_t i = 0; i < count; ++i) {
    std::optional<float> range_m = words.NextNumber<float>();
    // Garbage can be too large for single precision.
    if (!range_m && words.NextNumber<double>()) range_m = NAN;
    if (!range_m) {
      return absl::InvalidArgumentError(
          words.Expected(absl::StrCat("range ", i + 1, " of ", count)));
    }
    ranges_m.AddAlreadyReserved(*range_m);
  }
  return absl::OkStatus();
}

// Nothing for garbage.
absl::StatusOr<std::optional<Pose>> TakePose(Words& words, absl::string_view name) {
  Pose pose;
  for (double* value : {&pose.x_m, &pose.y_m, &pose.yaw_rad}) {
    FLEETLOC_ASSIGN_OR_RETURN(*value, TakeNumber(words, name));
  }
  if (!IsPlausibleCoordinate(pose.x_m) || !IsPlausibleCoordinate(pose.y_m) ||
      !IsPlausibleAngle(pose.yaw_rad)) {
    return std::nullopt;
  }
  return pose;
}

// SICK scanners report their errors and "no return" as 81.83 to 81.91 m, on both sides of the
// maximum that they state.
float UsableMaximum(double stated_m) {
  if (stated_m > 80 && stated_m < 82) return 80;
  return stated_m > 0 && stated_m <= 1000 ? static_cast<float>(stated_m) : 50;
}

// FLASER and RLASER lines leave the geometry to the count of beams, as in a SICK scanner's modes.
void SetImpliedGeometry(v1::Scan& scan) {
  const int count = scan.ranges_m_size();
  const bool narrow = count == 400 || count == 401;
  const int steps = count == 180 || count == 360 || count == 400 ? count : std::max(count - 1, 1);
  scan.set_angle_min_rad((narrow ? -50 : -90) * kDegree);
  scan.set_angle_increment_rad((narrow ? 100 : 180) * kDegree / steps);
}

absl::Status TakeStatedGeometry(Words& words, v1::Scan& scan) {
  FLEETLOC_RETURN_IF_ERROR(SkipNumbers(words, 1, "the laser's type"));
  FLEETLOC_ASSIGN_OR_RETURN(const double start_rad, TakeNumber(words, "the start angle"));
  FLEETLOC_RETURN_IF_ERROR(SkipNumbers(words, 1, "the field of view"));
  FLEETLOC_ASSIGN_OR_RETURN(const double step_rad, TakeNumber(words, "the angular step"));
  FLEETLOC_ASSIGN_OR_RETURN(const double max_m, TakeNumber(words, "the maximum range"));
  if (!IsPlausibleSweep(start_rad, step_rad)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the start angle is ", start_rad, " and the step ", step_rad, "; expected radians"));
  }
  scan.set_angle_min_rad(start_rad);
  scan.set_angle_increment_rad(step_rad);
  scan.set_range_max_m(UsableMaximum(max_m));
  return SkipNumbers(words, 2, "the accuracy and the remission mode");
}

// The front or the rear laser.
struct Laser {
  // From PARAM lines.
  Pose stated_mount;
  double stated_max_m = 0;

  std::optional<Pose> mount;
  int mount_changes = 0;

  // A mount is the step between a line's two poses. But SLAM programs overwrite the first pose,
  // and then that step keeps changing. Returns false once it has shown itself to be no mount.
  bool Follow(const Pose& base_from_laser) {
    constexpr int kMaxChanges = 3;
    const bool changed = mount && (Distance(*mount, base_from_laser) > 0.02 ||
                                   AngleBetween(*mount, base_from_laser) > 0.02);
    if (changed) ++mount_changes;
    if (Distance(base_from_laser, Pose()) > 5) mount_changes = kMaxChanges;
    if (mount_changes >= kMaxChanges) {
      mount.reset();
      return false;
    }
    if (changed || !mount) mount = base_from_laser;
    return true;
  }
};

class CarmenReader final : public TextLog {
 public:
  using TextLog::TextLog;

 private:
  enum class Style { kUnknown, kOld, kNew };

  absl::StatusOr<bool> Parse(absl::string_view line, v1::RecordedRequest& request) override {
    Words words(line);
    const absl::string_view tag = words.Next();
    if (tag == "PARAM") ReadParameter(words);
    saw_raw_laser_ |= absl::StartsWith(tag, "RAWLASER");
    const bool is_old = tag == "FLASER" || tag == "RLASER";
    if (!is_old && tag != "ROBOTLASER1" && tag != "ROBOTLASER2") return SkipLine(tag, words);

    // A logger may write each scan in both styles.
    const Style style = is_old ? Style::kOld : Style::kNew;
    if (style_ == Style::kUnknown) style_ = style;
    if (style != style_) {
      Note(absl::StrCat("skipped ", tag, " lines, taken to repeat the log's other scans"));
      return false;
    }
    v1::UpdateRequest& update = *request.mutable_update();
    update.Clear();
    Laser& laser = tag == "FLASER" || tag == "ROBOTLASER1" ? front_ : rear_;
    FLEETLOC_RETURN_IF_ERROR(ReadScan(words, laser, *update.add_scans()));
    FLEETLOC_RETURN_IF_ERROR(ReadPoses(words, laser, update));
    FLEETLOC_RETURN_IF_ERROR(ReadStamp(words, update));
    return true;
  }

  std::string WhyEmpty() const override {
    if (saw_raw_laser_) return "has only RAWLASER scans, which carry no odometry and no mount";
    return "holds no scans: it is not a bag or a recording, and has no CARMEN line that begins "
           "with FLASER, RLASER, ROBOTLASER1 or ROBOTLASER2";
  }

  // Most lines between the scans are ODOM lines, so a cut falls in one now and then.
  absl::StatusOr<bool> SkipLine(absl::string_view tag, Words& words) const {
    constexpr uint32_t kNumbersBeforeHost = 7;
    if (line_may_be_partial() && tag == "ODOM" &&
        (!SkipNumbers(words, kNumbersBeforeHost, "").ok() || words.Next().empty())) {
      return absl::InvalidArgumentError("the line ends before the host");
    }
    return false;
  }

  void ReadParameter(Words& words) {
    absl::string_view name = words.Next();
    const std::optional<double> value = words.NextNumber<double>();
    const bool front = absl::ConsumePrefix(&name, "robot_front");
    if (!(front || absl::ConsumePrefix(&name, "robot_rear"))) return;
    if (!value || !(std::abs(*value) <= 1000)) return;
    Laser& laser = front ? front_ : rear_;
    if (name == "_laser_max") laser.stated_max_m = *value;
    if (std::abs(*value) > 7) return;
    if (name == "laser_offset") laser.stated_mount.x_m = *value;
    if (name == "laser_side_offset") laser.stated_mount.y_m = *value;
    if (name == "laser_angular_offset") laser.stated_mount.yaw_rad = *value;
  }

  absl::Status ReadScan(Words& words, const Laser& laser, v1::Scan& scan) const {
    if (style_ == Style::kOld) {
      FLEETLOC_RETURN_IF_ERROR(TakeRanges(words, scan));
      SetImpliedGeometry(scan);
      scan.set_range_max_m(UsableMaximum(laser.stated_max_m));
      return absl::OkStatus();
    }
    FLEETLOC_RETURN_IF_ERROR(TakeStatedGeometry(words, scan));
    FLEETLOC_RETURN_IF_ERROR(TakeRanges(words, scan));
    FLEETLOC_ASSIGN_OR_RETURN(const uint32_t count, TakeCount(words, "the count of remissions"));
    return SkipNumbers(words, count, "a remission");
  }

  absl::Status ReadPoses(Words& words, Laser& laser, v1::UpdateRequest& update) {
    FLEETLOC_ASSIGN_OR_RETURN(const auto odom_from_laser, TakePose(words, "the laser's pose"));
    FLEETLOC_ASSIGN_OR_RETURN(const auto odom_from_base, TakePose(words, "the robot's pose"));
    if (odom_from_base) {
      *update.mutable_odometry() = ToProto(*odom_from_base);
    } else {
      Note("skipped odometry that is not finite or is absurd");
    }
    if (odom_from_laser && odom_from_base &&
        !laser.Follow(Between(*odom_from_base, *odom_from_laser))) {
      Note("the laser's pose does not stay with the robot's, so the mount is from the PARAM lines");
    }
    const Pose mount = laser.mount.value_or(laser.stated_mount);
    v1::Mount& out = *update.mutable_scans(0)->mutable_mount();
    out.set_x_m(mount.x_m);
    out.set_y_m(mount.y_m);
    out.set_yaw_rad(mount.yaw_rad);
    return absl::OkStatus();
  }

  // A line ends with the stamp, the host and the logger's time. In the new style the speeds and
  // safety distances come first, and loggers differ in how many of those they write.
  absl::Status ReadStamp(Words& words, v1::UpdateRequest& update) {
    const size_t least = style_ == Style::kOld ? 1 : 5;
    const size_t most = style_ == Style::kOld ? 1 : 6;
    std::array<double, 9> numbers{};
    size_t count = 0;
    for (; count < numbers.size(); ++count) {
      const std::optional<double> number = words.NextNumber<double>();
      if (!number) break;
      numbers[count] = *number;
    }
    if (count < least) return absl::InvalidArgumentError(words.Expected("the stamp"));
    const bool has_host = !words.Next().empty();
    if (has_host ? count > most : count > most + 2) {
      return absl::InvalidArgumentError(
          "the line has more numbers than its count of ranges allows");
    }
    if (!has_host && count <= most && line_may_be_partial()) {
      return absl::InvalidArgumentError("the line ends before the host");
    }
    if (const double stamp_s = numbers[std::min(count, most) - 1]; IsPlausibleStamp(stamp_s)) {
      stamp_s_ = stamp_s;
    } else {
      Note("replaced a stamp that is not finite or is absurd by the one before");
    }
    update.set_stamp_s(stamp_s_);
    return absl::OkStatus();
  }

  Laser front_;
  Laser rear_{.stated_mount = {.yaw_rad = std::numbers::pi}};
  Style style_ = Style::kUnknown;
  double stamp_s_ = 0;
  bool saw_raw_laser_ = false;
};

}  // namespace

std::unique_ptr<LogReader> OpenCarmenLog(LineReader lines) {
  return std::make_unique<CarmenReader>(std::move(lines));
}

}  // namespace fleetloc::formats
