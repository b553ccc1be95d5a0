#include "core/odometry/mount_check.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace fleetloc {
namespace {

// Careful assembly stays within this. A finding that holds ends at a share of it.
constexpr double kToleratedM = 0.025;
constexpr double kToleratedRad = 0.01;
constexpr double kReleaseShare = 0.7;
// On top of that, before a mount is called off.
constexpr double kSureSigmas = 2;
// A doubt puts the error at so many standard deviations, which is inside the 95 % ellipse.
constexpr double kDoubtSigmas = 1.5;

// Two fixes are compared over less motion than this, and if they are no further apart than this.
constexpr double kLongestComparedExtent = 0.4;
constexpr double kWidestOffsetM = 0.4;
constexpr double kWidestOffsetRad = 0.15;
// An offset is the mean over so many comparisons. A stale part of the map that only one lidar sees
// also moves it, so a finding goes by the mean over this much motion.
constexpr double kOffsetComparisons = 20;
constexpr double kUsualOffsetExtent = 15;
constexpr uint32_t kAgreementScans = 200;

constexpr double kStretchExtent = 0.5;
// How well the lidars measure a stretch, and how far a mount may wander in one.
constexpr double kStretchSigmaM = 0.01;
constexpr double kMountWanderM = 3e-4;
constexpr double kMountWanderRad = 2e-4;

// For poses so small that they add up like vectors.
Pose PlusShare(const Pose& pose, double share, const Pose& added) {
  return Shifted(pose, {share * added.x_m, share * added.y_m, share * added.yaw_rad});
}

Pose CommonOf(const MountCheck& check) {
  return {check.common_x_m.value, check.common_y_m.value, check.common_yaw_rad.value};
}

bool IsTolerated(const Pose& a, const Pose& b, bool was_off, double more_m = 0,
                 double more_rad = 0) {
  const double share = was_off ? kReleaseShare : 1;
  return Within(a, b, share * (kToleratedM + more_m), share * (kToleratedRad + more_rad));
}

void JudgeMounts(MountCheck& check) {
  const bool disagreed = std::exchange(check.lidars_disagree, false);
  const double sigma_m = std::max(check.common_x_m.sigma, check.common_y_m.sigma);
  for (MountCheck::Lidar& lidar : check.lidars) {
    if (!lidar.present) continue;
    lidar.is_off = !IsTolerated(lidar.stated, check.MeasuredMount(lidar), lidar.is_off,
                                kSureSigmas * sigma_m, kSureSigmas * check.common_yaw_rad.sigma);
    for (const MountCheck::Lidar& other : check.lidars) {
      check.lidars_disagree |= other.present && check.settled() &&
                               !IsTolerated(lidar.usual_offset, other.usual_offset, disagreed);
    }
  }
}

}  // namespace

Pose MountCheck::Enter(size_t lidar, const Pose& stated) {
  if (lidar >= lidars.size() || !Within(lidars[lidar].stated, stated, 0.002, 0.001)) {
    std::vector<Lidar> known = std::move(lidars);
    known.resize(std::max(known.size(), lidar + 1));
    known[lidar].stated = stated;
    for (Lidar& each : known) each = {each.stated};
    *this = {.lidars = std::move(known)};
  }
  lidars[lidar].present = true;
  return lidars[lidar].offset;
}

bool MountCheck::HasSeveralLidars() const {
  return std::ranges::count(lidars, true, &Lidar::present) > 1;
}

bool MountCheck::settled() const { return comparisons >= kOffsetComparisons; }

void MountCheck::Move(const Pose& by_wheels) {
  if (!last_fix) return;
  last_fix->map_from_base = last_fix->map_from_base * by_wheels;
  last_fix->extent += Extent(by_wheels);
  if (last_fix->extent > kLongestComparedExtent) last_fix.reset();
}

void MountCheck::CompareLidars(size_t lidar, const Pose& map_from_base, double agreement) {
  Lidar& own = lidars[lidar];
  own.aligned_count = std::min(own.aligned_count, kAgreementScans - 1) + 1;
  own.usual_agreement += (agreement - own.usual_agreement) / own.aligned_count;
  if (std::min(agreement, own.usual_agreement) < kLeastAgreement) return;

  const std::optional<Fix> last =
      std::exchange(last_fix, Fix{static_cast<uint32_t>(lidar), map_from_base});
  if (!last || last->lidar == lidar || last->lidar >= lidars.size() ||
      !Within(last->map_from_base, map_from_base, kWidestOffsetM, kWidestOffsetRad)) {
    return;
  }
  comparisons = std::min<uint32_t>(comparisons + 1, 1'000'000);
  const double gain = std::max(2.0 / (comparisons + 1), 1 / kOffsetComparisons) / 2;
  const Pose gap = Between(last->map_from_base, map_from_base);
  own.offset = PlusShare(own.offset, gain, gap);
  lidars[last->lidar].offset = PlusShare(lidars[last->lidar].offset, -gain, gap);
  last_fix->map_from_base = map_from_base * PlusShare({}, -gain, gap);

  const double rate = std::max(2.0 / (comparisons + 1), last->extent / kUsualOffsetExtent);
  for (Lidar& each : lidars) {
    each.usual_offset = PlusShare(PlusShare({}, 1 - rate, each.usual_offset), rate, each.offset);
  }
  JudgeMounts(*this);
}

void MountCheck::CompareWithWheels(const Pose& by_wheels, const Covariance& noise,
                                   const Pose& by_lidars) {
  const Twist wheels = VelocityOf(by_wheels, 1);
  const Twist seen = VelocityOf(by_lidars, 1);
  stretch.by_wheels =
      Shifted(stretch.by_wheels, {wheels.forward_m_s, wheels.left_m_s, wheels.turn_rad_s});
  stretch.by_lidars.x_m += seen.forward_m_s;
  stretch.by_lidars.y_m += seen.left_m_s;
  stretch.forward_variance += noise.xx;
  stretch.left_variance += noise.yy;
  if (Extent(stretch.by_wheels) < kStretchExtent) return;

  const auto [moved, shown, forward_variance, left_variance] = std::exchange(stretch, {});
  constexpr double kVariance = kStretchSigmaM * kStretchSigmaM;
  enum Unknown : uint8_t { kX, kY, kYaw };
  const std::array unknowns = {&common_x_m, &common_y_m, &common_yaw_rad};
  const Regression regression(unknowns, correlations);
  regression.Add({{kYaw, -moved.x_m}, {kX, moved.yaw_rad}}, shown.y_m - moved.y_m,
                 kVariance + left_variance);
  regression.Add({{kYaw, moved.y_m}, {kY, -moved.yaw_rad}}, shown.x_m - moved.x_m,
                 kVariance + forward_variance);
  regression.Wander(kX, kMountWanderM);
  regression.Wander(kY, kMountWanderM);
  regression.Wander(kYaw, kMountWanderRad);
  JudgeMounts(*this);
}

Pose MountCheck::MeasuredMount(const Lidar& lidar) const {
  return CommonOf(*this) * lidar.usual_offset * lidar.stated;
}

Covariance MountCheck::Doubt() const {
  const Pose common = std::ranges::any_of(lidars, &Lidar::is_off) ? CommonOf(*this) : Pose{};
  double error_m = Distance({}, common);
  double error_rad = std::abs(common.yaw_rad);
  for (const Lidar& lidar : lidars) {
    error_m = std::max(error_m, Distance({}, lidar.offset));
    error_rad = std::max(error_rad, std::abs(lidar.offset.yaw_rad));
  }
  return Covariance::FromSigmas(error_m / kDoubtSigmas, error_rad / kDoubtSigmas);
}

}  // namespace fleetloc
