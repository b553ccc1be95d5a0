#include "core/sensor/beams.h"

#include <algorithm>

#include "core/base/lanes.h"
#include "core/sensor/scan_projection.h"

namespace fleetloc {

void BeamSet::Assign(std::span<const Scan> scans, const Twist& velocity, const Limits& limits) {
  // Drivers send zero for a faulty reading even when their stated minimum is zero.
  constexpr float kShortestReadingM = 0.001F;
  size_t size = 0;
  for (const Scan& scan : scans) size += PaddedSize(scan.ranges_m.size());
  for (auto* array : {&start_x_m_, &start_y_m_, &end_x_m_, &end_y_m_, &max_ranges_m_}) {
    array->resize(size);
  }
  ranges_m_.assign(size, 0);

  size_t first = 0;
  for (const Scan& scan : scans) {
    if (scan.ranges_m.empty()) continue;
    std::ranges::copy(scan.ranges_m, &ranges_m_[first]);
    const float min_m =
        std::max({scan.range_min_m, static_cast<float>(limits.min_range_m), kShortestReadingM});
    float max_m = limits.max_range_m;
    if (scan.range_max_m > 0) max_m = std::min(max_m, scan.range_max_m);
    ProjectScan(scan, velocity, min_m, max_m,
                {&start_x_m_[first], &start_y_m_[first], &end_x_m_[first], &end_y_m_[first],
                 &ranges_m_[first], &max_ranges_m_[first]});
    first += PaddedSize(scan.ranges_m.size());
  }
}

void BeamSet::SelectEvenly(size_t max_count, bool returns_only, std::vector<Beam>& selected) const {
  const auto usable = [&](size_t i) -> size_t {
    return (ranges_m_[i] > 0) & (!returns_only | (ranges_m_[i] < max_ranges_m_[i]));
  };
  size_t count = 0;
  for (size_t i = 0; i < ranges_m_.size(); ++i) count += usable(i);
  const size_t kept = std::min(count, max_count);
  selected.clear();
  for (size_t next = 0, seen = 0; selected.size() < kept;) {
    const size_t wanted = SpreadIndex(selected.size(), kept, count);
    while (seen <= wanted) seen += usable(next++);
    selected.push_back((*this)[next - 1]);
  }
}

}  // namespace fleetloc
