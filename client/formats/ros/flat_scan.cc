#include "client/formats/ros/flat_scan.h"

#include <algorithm>
#include <optional>
#include <vector>

namespace fleetloc::formats {
namespace {

constexpr double kBeamRad = 2 * std::numbers::pi / kFlatScanBeams;

// The returns of one beam that lie on its surface.
struct Surface {
  void Add(const FlatReturn& one, float offset) {
    ++count;
    range_sum_m += one.range_m;
    offset_sum += offset;
    lowest_m = std::min(lowest_m, one.height_m);
    highest_m = std::max(highest_m, one.height_m);
    intensity = std::max(intensity, one.intensity);
  }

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

// Counted on past a full turn.
int NearestBeam(const FlatReturn& one) { return static_cast<int>(one.bearing + 1.5F) - 1; }

// The nearest return alone would be short by twice the noise, so it only says where to average.
std::vector<Surface> GatherSurfaces(std::span<const FlatReturn> returns, float body_radius_m) {
  std::vector<float> nearest_beyond_m(kFlatScanBeams, INFINITY);
  std::vector<float> farthest_m(kFlatScanBeams, 0);
  for (const FlatReturn& one : returns) {
    const int beam = NearestBeam(one) % kFlatScanBeams;
    if (one.range_m > body_radius_m) {
      nearest_beyond_m[beam] = std::min(nearest_beyond_m[beam], one.range_m);
    } else {
      farthest_m[beam] = std::max(farthest_m[beam], one.range_m);
    }
  }
  std::vector<Surface> surfaces(kFlatScanBeams);
  for (int beam = 0; beam < kFlatScanBeams; ++beam) {
    surfaces[beam].anchor_m =
        std::isinf(nearest_beyond_m[beam]) ? farthest_m[beam] : nearest_beyond_m[beam];
  }
  for (const FlatReturn& one : returns) {
    const int beam = NearestBeam(one);
    Surface& surface = surfaces[beam % kFlatScanBeams];
    // The spread of noise, and of a slanted wall across the beam.
    const float depth_m = 0.12F + 0.01F * surface.anchor_m;
    if (std::abs(one.range_m - surface.anchor_m) < depth_m) {
      surface.Add(one, one.bearing - static_cast<float>(beam));
    }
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

v1::Scan ScanOfReturns(std::span<const FlatReturn> returns, float body_radius_m) {
  std::vector<Surface> surfaces = GatherSurfaces(returns, body_radius_m);
  for (Surface& surface : surfaces) {
    // Less than two rings of a lidar are apart on a wall.
    const bool upright = surface.highest_m - surface.lowest_m > 0.03F;
    if (surface.anchor_m <= body_radius_m && !upright) surface = {};
  }

  v1::Scan scan;
  scan.set_angle_min_rad(-std::numbers::pi);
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
