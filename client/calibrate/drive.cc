#include "client/calibrate/drive.h"

#include <algorithm>
#include <ranges>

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

size_t Track::UnevenCount(double period_s) const {
  size_t count = 0;
  for (const auto& [last, next] : knots_ | std::views::pairwise) {
    const double interval_s = next.stamp_s - last.stamp_s;
    count += !next.after_gap && (interval_s < period_s / 2 || interval_s > 2 * period_s);
  }
  return count;
}

std::vector<double> Track::EvenOut() {
  // To either side: more scans than a burst has.
  constexpr size_t kReach = 15;
  std::vector<double> shifts_s;
  const auto no_gap = [](const Knot& /*last*/, const Knot& next) { return !next.after_gap; };
  for (const auto run : knots_ | std::views::chunk_by(no_gap)) {
    for (size_t i = 0; i < run.size(); ++i) {
      const size_t reach = std::min({kReach, i, run.size() - 1 - i});
      double sum_s = 0;
      for (size_t j = i - reach; j <= i + reach; ++j) sum_s += run[j].stamp_s - run[i].stamp_s;
      shifts_s.push_back(sum_s / (2 * reach + 1));
    }
  }
  for (size_t i = 0; i < knots_.size(); ++i) knots_[i].stamp_s += shifts_s[i];
  return shifts_s;
}

double UnevenShare(const Drive& drive) {
  size_t uneven = 0;
  size_t all = 1;
  for (const Stint& stint : drive.stints) {
    for (const Track& track : stint.tracks) {
      uneven += track.UnevenCount(drive.scan_period_s);
      all += track.size();
    }
  }
  return static_cast<double>(uneven) / all;
}

Drive WithEvenStamps(Drive drive) {
  for (Stint& stint : drive.stints) {
    std::vector<std::vector<double>> shifts_s;
    shifts_s.reserve(stint.tracks.size());
    for (Track& track : stint.tracks) shifts_s.push_back(track.EvenOut());
    for (Fix& fix : stint.fixes) fix.stamp_s += shifts_s[fix.lidar][fix.knot];
  }
  return drive;
}

}  // namespace fleetloc::calibrate
