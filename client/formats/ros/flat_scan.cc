#include "client/formats/ros/flat_scan.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <vector>

namespace fleetloc::formats {
namespace {

constexpr double kBeamRad = 2 * std::numbers::pi / kFlatScanBeams;

// The returns of one beam that lie on its surface.
struct Surface {
  float range_m() const { return static_cast<float>(range_sum_m / count); }
  // Of their mean from the beam's axis, in beams.
  float offset() const { return offset_sum / count; }

  // The range of one return on it, which the others are gathered around.
  float anchor_m = 0;
  float count = 0;
  double range_sum_m = 0;
  float offset_sum = 0;
  float lowest_m = INFINITY;
  float highest_m = -INFINITY;
  float intensity = 0;
};

// The nearest return alone would be short by twice the noise, so it only says where to average.
std::vector<Surface> GatherSurfaces(const FlatReturns& returns, float body_radius_m) {
  std::vector<float> nearest_beyond_m(kFlatScanBeams, INFINITY);
  std::vector<float> farthest_m(kFlatScanBeams, 0);
  for (size_t i = 0; i < returns.ranges_m.size(); ++i) {
    const int beam = static_cast<int>(returns.bearings[i]);
    const float range_m = returns.ranges_m[i];
    if (range_m > body_radius_m) {
      nearest_beyond_m[beam] = std::min(nearest_beyond_m[beam], range_m);
    } else if (range_m > 0) {
      farthest_m[beam] = std::max(farthest_m[beam], range_m);
    }
  }
  std::vector<Surface> surfaces(kFlatScanBeams);
  for (int beam = 0; beam < kFlatScanBeams; ++beam) {
    surfaces[beam].anchor_m =
        std::isinf(nearest_beyond_m[beam]) ? farthest_m[beam] : nearest_beyond_m[beam];
  }
  for (size_t i = 0; i < returns.ranges_m.size(); ++i) {
    const float range_m = returns.ranges_m[i];
    if (range_m == 0) continue;
    const int beam = static_cast<int>(returns.bearings[i]);
    Surface& surface = surfaces[beam];
    // The spread of noise, and of a slanted wall across the beam.
    if (std::abs(range_m - surface.anchor_m) > 0.12F + 0.01F * surface.anchor_m) continue;
    ++surface.count;
    surface.range_sum_m += range_m;
    surface.offset_sum += returns.bearings[i] - static_cast<float>(beam) - 0.5F;
    surface.lowest_m = std::min(surface.lowest_m, returns.heights_m[i]);
    surface.highest_m = std::max(surface.highest_m, returns.heights_m[i]);
    surface.intensity = std::max(surface.intensity, returns.intensities[i]);
  }
  return surfaces;
}

// A beam's returns lie to one side of its axis. Reading their range on the axis would shift them
// sideways, so this follows the surface toward the next returns on the other side.
float RangeOnAxis(const std::vector<Surface>& surfaces, int beam) {
  // Sparse lidars leave beams empty.
  constexpr int kFarthestNeighbour = 5;
  // Of a surface that is seen at 5 degrees. Anything steeper is an edge.
  constexpr float kSteepestRise = 11;
  constexpr float kNoiseM = 0.05F;
  const Surface& own = surfaces[beam];
  const int side = own.offset() > 0 ? -1 : 1;
  for (int step = side; std::abs(step) <= kFarthestNeighbour; step += side) {
    const Surface& other = surfaces[(beam + step + kFlatScanBeams) % kFlatScanBeams];
    if (other.count == 0) continue;
    const float apart = static_cast<float>(step) + other.offset() - own.offset();
    const float rise_m = other.range_m() - own.range_m();
    if (std::abs(rise_m) > kNoiseM + kSteepestRise * own.range_m() * std::abs(apart) * kBeamRad)
      break;
    return own.range_m() - rise_m * own.offset() / apart;
  }
  return own.range_m();
}

}  // namespace

v1::Scan ScanOfReturns(const FlatReturns& returns, float body_radius_m) {
  std::vector<Surface> surfaces = GatherSurfaces(returns, body_radius_m);
  for (Surface& surface : surfaces) {
    // More than noise makes of a level surface.
    const bool upright = surface.highest_m - surface.lowest_m > 0.08F;
    if (surface.anchor_m <= body_radius_m && !upright) surface = {};
  }

  v1::Scan scan;
  scan.set_angle_min_rad(kBeamRad / 2 - std::numbers::pi);
  scan.set_angle_increment_rad(kBeamRad);
  std::vector<float> intensities(kFlatScanBeams);
  std::optional<float> first_intensity;
  bool intensities_vary = false;
  for (int beam = 0; beam < kFlatScanBeams; ++beam) {
    const Surface& surface = surfaces[beam];
    scan.add_ranges_m(surface.count > 0 ? RangeOnAxis(surfaces, beam) : NAN);
    if (surface.count == 0) continue;
    intensities[beam] = surface.intensity;
    if (!first_intensity) first_intensity = surface.intensity;
    intensities_vary |= surface.intensity != *first_intensity;
  }
  if (intensities_vary) scan.mutable_intensities()->Assign(intensities.begin(), intensities.end());
  return scan;
}

}  // namespace fleetloc::formats
