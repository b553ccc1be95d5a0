#include "client/formats/ros/flat_scan.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <optional>
#include <vector>

namespace fleetloc::formats {
namespace {

double BeamRad(int beam_count) { return 2 * std::numbers::pi / beam_count; }

// The returns of one beam that lie on its surface.
struct Surface {
  // Noise spreads a level surface over less than this.
  bool IsUpright() const { return highest_m - lowest_m > 0.08F; }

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

// As many as the sensor fills, so that few are sent empty and each has neighbours.
int BeamCountFor(const FlatReturns& returns) {
  constexpr int kFewestBeams = kMostFlatBeams / 8;
  std::array<bool, kMostFlatBeams> filled{};
  for (size_t i = 0; i < returns.ranges_m.size(); ++i) {
    if (returns.ranges_m[i] > 0) filled[static_cast<int>(returns.bearings[i])] = true;
  }
  for (int count = kMostFlatBeams;; count /= 2) {
    int lone = 0;
    for (int beam = 1; beam + 1 < count; ++beam) {
      lone += filled[beam] && !filled[beam - 1] && !filled[beam + 1] ? 1 : 0;
    }
    if (count == kFewestBeams ||
        20 * lone <= std::count(filled.begin(), filled.begin() + count, true))
      return count;
    for (int beam = 0; beam < count; beam += 2) filled[beam / 2] = filled[beam] || filled[beam + 1];
  }
}

// The nearest return alone would be short by twice the noise, so it only says where to average.
std::vector<Surface> GatherSurfaces(const FlatReturns& returns, int beam_count,
                                    float body_radius_m) {
  // A power of two, so no bearing is rounded up to a full turn.
  const float scale = static_cast<float>(beam_count) / kMostFlatBeams;
  std::vector<Surface> surfaces(beam_count);
  std::vector<float> nearest_beyond_m(beam_count, INFINITY);
  for (size_t i = 0; i < returns.ranges_m.size(); ++i) {
    const int beam = static_cast<int>(scale * returns.bearings[i]);
    const float range_m = returns.ranges_m[i];
    if (range_m > body_radius_m) {
      nearest_beyond_m[beam] = std::min(nearest_beyond_m[beam], range_m);
    } else if (range_m > 0) {
      surfaces[beam].anchor_m = std::max(surfaces[beam].anchor_m, range_m);
    }
  }
  for (int beam = 0; beam < beam_count; ++beam) {
    if (std::isfinite(nearest_beyond_m[beam])) surfaces[beam].anchor_m = nearest_beyond_m[beam];
  }
  for (size_t i = 0; i < returns.ranges_m.size(); ++i) {
    const float range_m = returns.ranges_m[i];
    if (range_m == 0) continue;
    const int beam = static_cast<int>(scale * returns.bearings[i]);
    Surface& surface = surfaces[beam];
    // The spread of noise, and of a slanted wall across the beam.
    if (std::abs(range_m - surface.anchor_m) > 0.12F + 0.01F * surface.anchor_m) continue;
    ++surface.count;
    surface.range_sum_m += range_m;
    surface.offset_sum += scale * returns.bearings[i] - static_cast<float>(beam) - 0.5F;
    surface.lowest_m = std::min(surface.lowest_m, returns.heights_m[i]);
    surface.highest_m = std::max(surface.highest_m, returns.heights_m[i]);
    surface.intensity = std::max(surface.intensity, returns.intensities[i]);
  }
  return surfaces;
}

// A beam's returns lie to one side of its axis. Reading their range on the axis would shift them
// sideways, so this follows the surface toward the next returns on the other side.
float RangeOnAxis(const std::vector<Surface>& surfaces, int beam) {
  constexpr int kFarthestNeighbour = 2;
  // Of a surface that is seen at 5 degrees. Anything steeper is an edge.
  constexpr float kSteepestRise = 11;
  constexpr float kNoiseM = 0.05F;
  const int beam_count = static_cast<int>(surfaces.size());
  const Surface& own = surfaces[beam];
  const int side = own.offset() > 0 ? -1 : 1;
  for (int step = side; std::abs(step) <= kFarthestNeighbour; step += side) {
    const Surface& other = surfaces[(beam + step + beam_count) % beam_count];
    if (other.count == 0) continue;
    const float apart = static_cast<float>(step) + other.offset() - own.offset();
    const float rise_m = other.range_m() - own.range_m();
    if (std::abs(rise_m) >
        kNoiseM + kSteepestRise * own.range_m() * std::abs(apart) * BeamRad(beam_count))
      break;
    return own.range_m() - rise_m * own.offset() / apart;
  }
  return own.range_m();
}

}  // namespace

v1::Scan ScanOfReturns(const FlatReturns& returns, const Body& body) {
  const int beam_count = BeamCountFor(returns);
  std::vector<Surface> surfaces = GatherSurfaces(returns, beam_count, body.radius_m);
  for (Surface& surface : surfaces) {
    const bool may_be_deck =
        surface.anchor_m <= body.radius_m && surface.highest_m < body.deck_below_m;
    if (may_be_deck && !surface.IsUpright()) surface = {};
  }

  v1::Scan scan;
  scan.set_angle_min_rad(BeamRad(beam_count) / 2 - std::numbers::pi);
  scan.set_angle_increment_rad(BeamRad(beam_count));
  std::vector<float> intensities(beam_count);
  std::optional<float> first_intensity;
  bool intensities_vary = false;
  for (int beam = 0; beam < beam_count; ++beam) {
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
