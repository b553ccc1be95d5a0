#include "client/calibrate/drive.h"

#include <algorithm>

namespace fleetloc::calibrate {

void WheelTrack::Add(double stamp_s, const Pose& odom_from_base) {
  if (!stamps_s_.empty() && stamp_s <= stamps_s_.back()) return;
  stamps_s_.push_back(stamp_s);
  poses_.push_back(odom_from_base);
}

std::optional<Pose> WheelTrack::At(double stamp_s) const {
  const size_t next = std::ranges::upper_bound(stamps_s_, stamp_s) - stamps_s_.begin();
  if (next == 0 || next == stamps_s_.size()) return std::nullopt;
  const double share = (stamp_s - stamps_s_[next - 1]) / (stamps_s_[next] - stamps_s_[next - 1]);
  const Pose& from = poses_[next - 1];
  const Pose& to = poses_[next];
  return Shifted(from, {share * (to.x_m - from.x_m), share * (to.y_m - from.y_m),
                        share * WrapAngle(to.yaw_rad - from.yaw_rad)});
}

}  // namespace fleetloc::calibrate
