#include "core/sensor/beams.h"

#include <algorithm>
#include <cmath>

#include "core/base/lanes.h"

#include "core/sensor/scan_projection.h"

namespace fleetloc {
namespace {

// Drivers send zero for a faulty reading even when their stated minimum is zero.
constexpr float kShortestReadingM = 0.001F;
// Two cells of a common map, and more than most lidars' noise.
constexpr float kDistinctSpacingM = 0.15F;

// Ends this far apart err independently.
constexpr float kIndependentM = 1;

// The index of the `i`th of `kept` items spread evenly over `count`.
size_t SpreadIndex(size_t i, size_t kept, size_t count) { return (2 * i + 1) * count / (2 * kept); }

}  // namespace

void BeamSet::Assign(std::span<const Scan> scans, const Twist& velocity, const Limits& limits) {
  size_t size = 0;
  for (const Scan& scan : scans) size += PaddedSize(scan.ranges_m.size());
  for (auto* array : {&start_x_m_, &start_y_m_, &end_x_m_, &end_y_m_, &max_ranges_m_, &weights_}) {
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
                 &ranges_m_[first], &max_ranges_m_[first], &weights_[first]});
    first += PaddedSize(scan.ranges_m.size());
  }
  crowd_range_m_ = limits.crowd_range_m;
  if (crowd_range_m_ == 0) return;
  for (size_t i = 0; i < size; ++i) weights_[i] *= Trust(ranges_m_[i]);
}

float BeamSet::Trust(float range_m) const {
  constexpr float kLeastTrust = 0.15F;
  if (crowd_range_m_ == 0) return 1;
  const float squared = range_m * range_m / (crowd_range_m_ * crowd_range_m_);
  return (squared * squared + kLeastTrust) / (squared * squared + 1);
}

void BeamSet::SelectEvenly(size_t max_count, bool returns_only, std::vector<Beam>& selected) const {
  const std::vector<float>& usable = returns_only ? weights_ : ranges_m_;
  const size_t count = std::ranges::count_if(usable, [](float value) { return value > 0; });
  const size_t kept = std::min(count, max_count);
  selected.clear();
  for (size_t next = 0, seen = 0; selected.size() < kept;) {
    const size_t wanted = SpreadIndex(selected.size(), kept, count);
    while (seen <= wanted) seen += usable[next++] > 0;
    selected.push_back(At(next - 1));
  }
}

// A lone reading between two neighbours that saw the same spot: noise, or a thing too thin to map.
bool BeamSet::IsSpike(size_t i) const {
  if (i == 0 || i + 1 == weights_.size()) return false;
  const float dx = end_x_m_[i + 1] - end_x_m_[i - 1];
  const float dy = end_y_m_[i + 1] - end_y_m_[i - 1];
  return weights_[i - 1] > 0 && dx * dx + dy * dy < kDistinctSpacingM * kDistinctSpacingM &&
         std::abs(ranges_m_[i] - ranges_m_[i - 1]) > 2 * kDistinctSpacingM;
}

void BeamSet::SelectDistinct(size_t max_count, std::vector<Beam>& selected) const {
  selected.clear();
  float last_x_m = INFINITY;
  float last_y_m = INFINITY;
  float due = 0.5F;
  for (size_t i = 0; i < weights_.size(); ++i) {
    const float dx = end_x_m_[i] - last_x_m;
    const float dy = end_y_m_[i] - last_y_m;
    const float gap_sq = dx * dx + dy * dy;
    if (gap_sq < kDistinctSpacingM * kDistinctSpacingM || weights_[i] == 0 || IsSpike(i)) continue;
    last_x_m = end_x_m_[i];
    last_y_m = end_y_m_[i];
    // Distrusted returns are kept in proportion to their trust.
    const float trust = Trust(ranges_m_[i]);
    due += trust;
    if (due < 1) continue;
    due -= 1;
    selected.push_back(At(i));
    selected.back().independence =
        std::sqrt(trust * std::min(1.0F, gap_sq / (kIndependentM * kIndependentM)));
  }
  ThinEvenly(max_count, selected);
}

void ThinEvenly(size_t max_count, std::vector<Beam>& beams) {
  if (beams.size() <= max_count) return;
  for (size_t i = 0; i < max_count; ++i) beams[i] = beams[SpreadIndex(i, max_count, beams.size())];
  beams.resize(max_count);
}

}  // namespace fleetloc
