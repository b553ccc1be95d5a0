#include "core/localizer/calibration_message.h"

#include <algorithm>

namespace fleetloc {
namespace {

void Write(const Learned& learned, v1::Calibration::Learned& message) {
  message.set_value(learned.value);
  message.set_sigma(learned.sigma);
}

void ReadIf(bool present, const v1::Calibration::Learned& message, Learned& learned) {
  if (present) learned = {message.value(), message.sigma()};
}

}  // namespace

v1::Calibration ToMessage(const Calibration& calibration) {
  v1::Calibration message;
  if (calibration.leg_count == 0) return message;
  Write(calibration.wheel_scale, *message.mutable_wheel_scale());
  Write(calibration.turn_scale, *message.mutable_turn_scale());
  Write(calibration.veer_rad_per_m, *message.mutable_veer_rad_per_m());
  message.set_distance_noise(calibration.distance_noise);
  message.set_turn_noise(calibration.turn_noise);
  message.set_leg_count(calibration.leg_count);
  for (const Calibration::Lidar& lidar : calibration.lidars) {
    v1::Calibration::Lidar& added = *message.add_lidars();
    added.set_x_m(lidar.mount.x_m);
    added.set_y_m(lidar.mount.y_m);
    added.set_yaw_rad(lidar.mount.yaw_rad);
    Write(lidar.delay_s, *added.mutable_delay_s());
  }
  return message;
}

absl::StatusOr<Calibration> FromMessage(const v1::Calibration& message) {
  Calibration calibration;
  ReadIf(message.has_wheel_scale(), message.wheel_scale(), calibration.wheel_scale);
  ReadIf(message.has_turn_scale(), message.turn_scale(), calibration.turn_scale);
  ReadIf(message.has_veer_rad_per_m(), message.veer_rad_per_m(), calibration.veer_rad_per_m);
  if (message.has_distance_noise()) calibration.distance_noise = message.distance_noise();
  if (message.has_turn_noise()) calibration.turn_noise = message.turn_noise();
  // What was given counts as learned.
  calibration.leg_count = std::max<uint32_t>(message.leg_count(), message.ByteSizeLong() > 0);
  for (const v1::Calibration::Lidar& lidar : message.lidars()) {
    calibration.lidars.push_back({{lidar.x_m(), lidar.y_m(), lidar.yaw_rad()}});
    ReadIf(lidar.has_delay_s(), lidar.delay_s(), calibration.lidars.back().delay_s);
  }
  if (IsPlausible(calibration)) return calibration;
  return absl::InvalidArgumentError(
      "calibration is out of range; it may have scales of 0.5 to 1.5, a veer within 0.5 rad/m, "
      "noises of 0.01 to 10, and up to 8 lidars with delays within 0.8 s, and no sigma may be "
      "negative or wider than that");
}

}  // namespace fleetloc
