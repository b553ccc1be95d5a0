#include "core/mapping/anchored_pose.h"

#include <Eigen/LU>
#include <numeric>

#include "core/base/lanes.h"
#include "core/geometry/covariance_matrix.h"
#include "core/map/movability.h"

namespace fleetloc {
namespace {

// With less of a view on goods, they cannot drag the localizer.
constexpr float kLeastDraggingShare = 0.05F;
// The worth of the localizer's pose. It errs by a fifth of this, alike over some 25 views.
constexpr Covariance kAmongGoods = Covariance::FromSigmas(0.25, 0.02);

constexpr MovabilityTable kAnchorsOnly = [] {
  MovabilityTable table{};
  for (size_t i = 0; i < table.size(); ++i) table[i] = IsSuspect(i) ? 0 : 1;
  return table;
}();

GaussianPose Fused(const GaussianPose& belief, const GaussianPose& measured) {
  const Eigen::Matrix3d covariance = ToMatrix(belief.covariance);
  const Eigen::Matrix3d gain = covariance * (covariance + ToMatrix(measured.covariance)).inverse();
  return {Plus(belief.mean, gain * Minus(measured.mean, belief.mean)),
          ToCovariance(covariance - gain * covariance)};
}

}  // namespace

void AnchoredPose::Follow(const PlacedScans& scans) {
  if (!map_from_base_) return;
  map_from_base_ = *map_from_base_ * scans.moved;
  if (IsJump(map_from_base_->mean, scans.map_from_base.mean)) Forget();
}

Pose AnchoredPose::Correct(const PlacedScans& scans) {
  if (!scans.walls.has_movability()) return scans.map_from_base.mean;
  Patches anchors = scans.view.patches();
  weights_.assign(anchors.weights, anchors.weights + PaddedSize(anchors.size));
  const float whole = std::reduce(weights_.begin(), weights_.end());
  ScaleByMovability(scans.walls, anchors, scans.map_from_base.mean, kAnchorsOnly, weights_);
  anchors.weights = weights_.data();
  if (!map_from_base_ ||
      std::reduce(weights_.begin(), weights_.end()) > (1 - kLeastDraggingShare) * whole) {
    map_from_base_ = scans.map_from_base;
  } else {
    const GaussianPose prior = Fused(*map_from_base_, {scans.map_from_base.mean, kAmongGoods});
    map_from_base_ = aligner_.Align(scans.walls, anchors, prior, prior.mean).pose;
  }
  return map_from_base_->mean;
}

}  // namespace fleetloc
