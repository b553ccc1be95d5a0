#include "core/mapping/witness.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/lanes.h"

namespace fleetloc {
namespace {

// In metres plus radians. Closer scans only repeat each other, and a parked robot would make a wall
// of whoever stands beside it.
constexpr double kScanSpacing = 0.4;
constexpr double kLongestPassM = 12;
constexpr size_t kMostEnds = 720;

// A return counts if the pose places it this well, as a standard deviation.
constexpr double kLargestSigmaM = 0.08;
// Further out, beams are too sparse to draw a wall with.
constexpr double kLongestReachM = 8;
constexpr double kShortestReachM = 1;
// Some drivers report "no return" as their maximum plus noise.
constexpr float kTrustedRangeShare = 0.95F;

// A lidar that fits the map worse than this against the robot's best one scans at another height.
constexpr float kLeastRelativeFit = 0.7F;
constexpr float kFitRate = 0.05F;

bool SpoilsScans(const Finding& finding) {
  using enum Finding::Kind;
  constexpr Finding::Kind kKinds[] = {kFrozenWheels, kSlippingWheels, kMountContradictsOdometry,
                                      kMayHaveBeenCarried, kLidarsDisagree};
  return std::ranges::contains(kKinds, finding.kind);
}

double ReachM(const Covariance& covariance) {
  const double left_sq = kLargestSigmaM * kLargestSigmaM - std::pow(LargestSigma(covariance), 2);
  return left_sq > 0 ? std::min(std::sqrt(left_sq / covariance.yaw_yaw), kLongestReachM) : 0;
}

// Of the `count` beams from `first` on.
Fan FanOf(const PlacedScans& scans, size_t first, size_t count, const Pose& map_from_taken,
          float reach_m) {
  const Beam middle = scans.beams[first + count / 2];
  Fan fan{map_from_taken * Point{middle.start_x_m, middle.start_y_m}, reach_m};
  const float cos = std::cos(map_from_taken.yaw_rad) / Fan::End::kUnitM;
  const float sin = std::sin(map_from_taken.yaw_rad) / Fan::End::kUnitM;
  const float depth_m = scans.wall_depth_m;
  const size_t stride = (count + kMostEnds - 1) / kMostEnds;
  fan.ends.resize(count / stride);
  for (size_t i = 0; i < fan.ends.size(); ++i) {
    const Beam beam = scans.beams[first + i * stride];
    if (!(beam.range_m > 0 && beam.range_m < kTrustedRangeShare * beam.max_range_m)) continue;
    const float x_m = beam.end_x_m - middle.start_x_m;
    const float y_m = beam.end_y_m - middle.start_y_m;
    const float range_m = std::sqrt(x_m * x_m + y_m * y_m);
    if (!(range_m > std::abs(depth_m))) continue;
    const float scale = std::min(range_m - depth_m, reach_m + 1) / range_m;
    fan.ends[i] = {static_cast<int16_t>(scale * (cos * x_m - sin * y_m)),
                   static_cast<int16_t>(scale * (sin * x_m + cos * y_m))};
  }
  return fan;
}

bool HasRoomFor(const Pass& pass, const Fan& fan) {
  constexpr size_t kBytesForEnds = Witness::kMaxBytes - 2 * Pass::kMaxFans * sizeof(Fan);
  return pass.fans.size() < Pass::kMaxFans &&
         pass.MemoryBytes() + fan.ends.size() * sizeof(Fan::End) <= kBytesForEnds &&
         Distance(pass.fans.front().origin, fan.origin) < kLongestPassM;
}

}  // namespace

std::optional<Pass> Witness::Observe(const Localizer& localizer) {
  const Estimate& estimate = localizer.estimate();
  // Before a jump, the pose may have been wrong for a while.
  if (std::exchange(jump_count_, estimate.jump_count) != estimate.jump_count ||
      estimate.floor != pass_.floor) {
    pass_ = {.floor = estimate.floor};
  }
  if (estimate.state != State::kTracking || std::ranges::any_of(estimate.findings, SpoilsScans)) {
    return std::nullopt;
  }
  const std::optional<PlacedScans> scans = localizer.PlaceLastScans();
  if (!scans) return std::nullopt;
  const auto& [map_from_base, covariance] = scans->map_from_base;
  const double reach_m = ReachM(covariance);
  if (!(reach_m >= kShortestReachM)) return std::nullopt;

  std::optional<Pass> complete;
  for (size_t i = 0, first = 0; i < scans->parts.size();
       first += PaddedSize(scans->parts[i++].beam_count)) {
    const View::Part& part = scans->parts[i];
    if (part.beam_count < kFewestBeamsOfSurfaces ||
        !TakesScanOf(scans->lidars[i], map_from_base, estimate.map_fit)) {
      continue;
    }
    Fan fan = FanOf(*scans, first, part.beam_count, map_from_base * part.base_from_taken, reach_m);
    if (!pass_.fans.empty() && !HasRoomFor(pass_, fan)) complete = Finish();
    pass_.fans.push_back(std::move(fan));
  }
  return complete;
}

std::optional<Pass> Witness::Finish() {
  if (pass_.fans.empty()) return std::nullopt;
  return std::exchange(pass_, {.floor = pass_.floor});
}

bool Witness::TakesScanOf(size_t index, const Pose& map_from_base, float map_fit) {
  if (index >= lidars_.size()) lidars_.resize(index + 1);
  Lidar& lidar = lidars_[index];
  if (lidar.map_from_base && Distance(*lidar.map_from_base, map_from_base) +
                                     AngleBetween(*lidar.map_from_base, map_from_base) <
                                 kScanSpacing) {
    return false;
  }
  lidar.map_from_base = map_from_base;
  const float usual_fit = std::lerp(lidar.usual_fit.value_or(map_fit), map_fit, kFitRate);
  lidar.usual_fit = usual_fit;
  return std::ranges::all_of(lidars_, [&](const Lidar& other) {
    return usual_fit >= kLeastRelativeFit * other.usual_fit.value_or(0);
  });
}

}  // namespace fleetloc
