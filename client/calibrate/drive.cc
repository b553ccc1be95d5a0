#include "client/calibrate/drive.h"

#include <algorithm>

namespace fleetloc::calibrate {

void Track::Add(double stamp_s, const Pose& map_from_base, bool after_gap) {
  if (!knots_.empty()) stamp_s = std::max(stamp_s, knots_.back().stamp_s);
  knots_.push_back({stamp_s, map_from_base, after_gap});
}

std::optional<Pose> Track::At(double stamp_s) const {
  const auto next = std::ranges::upper_bound(knots_, stamp_s, {}, &Knot::stamp_s);
  if (next == knots_.begin() || next == knots_.end() || next->after_gap) return std::nullopt;
  const Knot& last = next[-1];
  const double share = (stamp_s - last.stamp_s) / (next->stamp_s - last.stamp_s);
  const Pose& from = last.map_from_base;
  const Pose& to = next->map_from_base;
  return Shifted(from, {share * (to.x_m - from.x_m), share * (to.y_m - from.y_m),
                        share * WrapAngle(to.yaw_rad - from.yaw_rad)});
}

}  // namespace fleetloc::calibrate
