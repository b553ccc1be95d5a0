#include "core/odometry/lidars.h"

#include <algorithm>
#include <bit>
#include <ranges>
#include <utility>

namespace fleetloc {
namespace {

// A scan that stays the same to the last bit over this much motion is not of the present. Drivers
// repeat one now and then, so it takes more to call the lidar frozen.
constexpr double kStaleExtent = 0.01;
constexpr double kFrozenExtent = 0.2;

// Stamps jitter too much for a velocity over less time.
constexpr double kShortestVelocityBaseS = 0.09;
constexpr double kLongestVelocityBaseS = 1;

// Zero for a scan with so few returns that they can read the same by chance.
uint32_t Checksum(const Scan& scan) {
  const float max_m = scan.range_max_m > 0 ? scan.range_max_m : 1e30F;
  uint32_t sum = 0;
  uint32_t returns = 0;
  for (const float range_m : scan.ranges_m) {
    const uint32_t returned = (range_m > 0) & (range_m < max_m);
    sum += std::bit_cast<uint32_t>(range_m) & -returned;
    returns += returned;
  }
  return returns < kFewestBeamsOfSurfaces ? 0 : sum;
}

size_t IndexOf(const Mount& mount, std::vector<Lidars::Lidar>& all, Calibration& calibration) {
  const Pose planar = mount.planar();
  std::vector<Calibration::Lidar>& known = calibration.lidars;
  for (size_t i = 0; i < known.size(); ++i) {
    if (IsSameMount(known[i].mount, planar)) return i;
  }
  if (known.size() < Calibration::kMaxLidars) {
    known.push_back({planar});
    all.emplace_back();
    return known.size() - 1;
  }
  const size_t idlest =
      std::ranges::max_element(all, {}, &Lidars::Lidar::idle_updates) - all.begin();
  known[idlest] = {planar};
  calibration.correlations = {};
  all[idlest] = {};
  return idlest;
}

}  // namespace

void Lidars::Screen(std::span<const Scan> scans, const Movement& wheels, Calibration& calibration,
                    Sweeps& sweeps) {
  if (history.empty() || history.back().duration_s >= kShortestVelocityBaseS / 2) {
    history.emplace_back();
  }
  // Each stretch is kept only as far back as a delay needs it.
  double longest_s = kShortestVelocityBaseS;
  for (const Calibration::Lidar& lidar : calibration.lidars) {
    longest_s = std::max(longest_s, lidar.delay_s.value);
  }
  while (history.size() > 1 && history[1].duration_s + wheels.elapsed_s > longest_s + 0.01) {
    history.erase(history.begin());
  }
  for (Stretch& stretch : history) {
    stretch = {stretch.duration_s + wheels.elapsed_s, stretch.moved * wheels.moved};
  }
  all.resize(calibration.lidars.size());
  for (Lidar& lidar : all) {
    lidar.unchanged_extent += Extent(wheels.moved);
    ++lidar.idle_updates;
  }

  sweeps.scans.clear();
  sweeps.parts.clear();
  sweeps.lidars.clear();
  sweeps.frozen.reset();
  for (const Scan& scan : scans) {
    const size_t index = IndexOf(scan.mount, all, calibration);
    Lidar& lidar = all[index];
    lidar.idle_updates = 0;
    lidar.beam_count = std::max<uint32_t>(lidar.beam_count, scan.ranges_m.size());
    const uint32_t checksum = Checksum(scan);
    if (std::exchange(lidar.checksum, checksum) != checksum || checksum == 0) {
      lidar.unchanged_extent = 0;
    }
    if (lidar.unchanged_extent > kFrozenExtent) sweeps.frozen = calibration.lidars[index].mount;
    if (lidar.unchanged_extent > kStaleExtent) continue;

    const double delay_s = calibration.lidars[index].LikelyDelayS();
    sweeps.scans.push_back(scan);
    sweeps.parts.push_back({scan.ranges_m.size(), Integrate(VelocityOver(delay_s), -delay_s)});
    sweeps.lidars.push_back(index);
  }
}

bool Lidars::ShowSurfaces() const {
  return std::ranges::any_of(
      all, [](const Lidar& lidar) { return lidar.beam_count >= kFewestBeamsOfSurfaces; });
}

Twist Lidars::VelocityOver(double delay_s) const {
  for (const Stretch& stretch : std::views::reverse(history)) {
    if (stretch.duration_s < std::max(delay_s, kShortestVelocityBaseS)) continue;
    // Or the odometry has leapt.
    if (stretch.duration_s > kLongestVelocityBaseS ||
        Extent(stretch.moved) > 10 * stretch.duration_s)
      break;
    return VelocityOf(stretch.moved, stretch.duration_s);
  }
  return {};
}

}  // namespace fleetloc
