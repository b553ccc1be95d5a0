#include "client/calibrate/hops.h"

#include <algorithm>
#include <cmath>

namespace fleetloc::calibrate {
namespace {

constexpr double kLongestHopS = 6;
// A robot that stands still would only count one error of the map over and over.
constexpr double kLeastHopExtent = 0.1;
constexpr double kLongestCrossingS = 0.5;

void AddHopsFrom(size_t first, const Stint& stint, double hop_extent, std::vector<Hop>& hops) {
  const size_t lidar_count = stint.tracks.size();
  const Fix& from = stint.fixes[first];
  // The first of each lidar after it.
  std::vector<const Fix*> next(lidar_count);
  const Fix* to = nullptr;
  size_t steps = 0;
  double extent = 0;
  for (size_t i = first + 1; i < stint.fixes.size(); ++i) {
    const Fix& fix = stint.fixes[i];
    if (fix.stamp_s > from.stamp_s + kLongestHopS) break;
    if (next[fix.lidar] == nullptr) next[fix.lidar] = &fix;
    if (fix.lidar != from.lidar) continue;
    to = &fix;
    ++steps;
    // One past the first that is far enough, since its own error may have made that one so.
    if (extent >= hop_extent) break;
    extent = Extent(Between(from.map_from_base.mean, fix.map_from_base.mean));
  }
  if (extent < kLeastHopExtent) return;

  const double share = 1.0 / static_cast<double>(steps * lidar_count);
  hops.push_back({&stint, &from, to, share});
  for (const Fix* other : next) {
    if (other != nullptr && other->lidar != from.lidar &&
        std::abs(other->stamp_s - from.stamp_s) < kLongestCrossingS) {
      hops.push_back({&stint, &from, other, share});
    }
  }
}

}  // namespace

std::vector<Hop> HopsOf(const Drive& drive, double extent) {
  std::vector<Hop> hops;
  for (const Stint& stint : drive.stints) {
    for (size_t i = 0; i < stint.fixes.size(); ++i) AddHopsFrom(i, stint, extent, hops);
  }
  return hops;
}

}  // namespace fleetloc::calibrate
