#include "core/search/alignment.h"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/geometry/covariance_matrix.h"
#include "core/search/alignment_cost.h"

namespace fleetloc {
namespace {

using Eigen::Matrix3d;
using Eigen::Vector3d;

// Lengths are in the map's cells, or in a lidar's noise where the cells are finer than that.
constexpr double kFinestUnitM = 0.04;
// Neighbouring points share the map's errors, so a scan is worth this many at most, each this good.
constexpr double kIndependentPoints = 50;
constexpr double kPointSigmaUnits = 0.7;
// A point stops pulling at about this distance from a wall. The first steps reach further.
constexpr double kScaleUnits = 2;
constexpr double kFirstScaleUnits = 3;
constexpr int kMaxIterations = 10;
// A step below this share of the scale is the last.
constexpr double kConverged = 0.02;
// Of the Student's t prior.
constexpr double kPriorFreedom = 7;

// A direction with under this share of the strongest one's information is tested by a probe.
constexpr double kWeakShare = 0.3;
constexpr double kProbeUnits = 5;
// The shares of the points that the probe throws off their walls at which the scan begins to be
// believed in that direction, and at which it is believed in full.
constexpr double kFeaturelessShare = 0.03;
constexpr double kFeaturedShare = 0.3;
// Part of one point is lost to noise even in the smallest scan.
constexpr double kProbeNoisePoints = 0.3;

// A point this far from every wall, beyond what the pose's uncertainty explains, is on something
// unmapped, and so are the points next to it.
constexpr double kInOpenUnits = 1.6;
constexpr double kUnmappedThingM = 0.3;

// Gauss-Newton with reweighting, on one scan and one prior.
class Descent {
 public:
  Descent(const DistanceField& walls, const WeightedPoints& points, double scan_weight,
          const GaussianPose& prior, double wall_depth_m)
      : walls_(walls),
        points_(points),
        wall_depth_m_(wall_depth_m),
        unit_m_(std::max(walls.layout().resolution_m, kFinestUnitM)),
        gain_(kIndependentPoints / std::max<double>(scan_weight, kIndependentPoints) /
              std::pow(kPointSigmaUnits * unit_m_, 2)),
        prior_mean_(prior.mean),
        prior_information_((ToMatrix(prior.covariance) + 1e-6 * Matrix3d::Identity()).inverse()) {}

  Alignment From(const Pose& start) {
    Pose pose = Descend(start, kFirstScaleUnits * unit_m_);
    trusted_ = TrustedDirections(pose);
    if (!trusted_.isIdentity()) {
      pose = Descend(pose, kScaleUnits * unit_m_);
    }
    return {{pose, ToCovariance(covariance_)},
            (kPriorFreedom + 3) / 2 * std::log1p(PriorDistanceSq(pose) / kPriorFreedom),
            -scan_.overshoot_m};
  }

 private:
  double PriorDistanceSq(const Pose& pose) const {
    const Vector3d offset = Minus(pose, prior_mean_);
    return offset.dot(prior_information_ * offset);
  }

  // Student's t, but it gives way only in the direction of the slip: a heading that is far off says
  // nothing against the distance driven.
  Matrix3d PriorInformationAt(const Pose& pose) const {
    const double distance_sq = PriorDistanceSq(pose);
    const double trust = (kPriorFreedom + 3) / (kPriorFreedom + distance_sq);
    if (trust >= 1) return prior_information_;
    const Vector3d pull = prior_information_ * Minus(pose, prior_mean_);
    return prior_information_ - (1 - trust) / distance_sq * pull * pull.transpose();
  }

  Pose Descend(Pose pose, double scale_m) {
    const double last_scale_m = kScaleUnits * unit_m_;
    const Matrix3d map_from_grid = Rotation(walls_.layout().map_from_grid.yaw_rad);
    const Matrix3d used = trusted_ * map_from_grid;
    for (int iteration = 0; iteration < kMaxIterations; ++iteration) {
      scan_ = EvaluateAlignment(walls_, points_, pose, wall_depth_m_, scale_m);
      const Matrix3d prior = PriorInformationAt(pose);
      covariance_ = (gain_ * used * ToMatrix(scan_.hessian) * used.transpose() + prior).inverse();
      const Vector3d step = -covariance_ * (gain_ * used * Vector3d(scan_.gradient) +
                                            prior * Minus(pose, prior_mean_));
      pose = Plus(pose, step);

      // How far that moved a point 3 m away.
      const double moved_m = step.head<2>().norm() + 3 * std::abs(step.z());
      if (scale_m == last_scale_m && moved_m < kConverged * scale_m) break;
      if (moved_m < scale_m / 10 || iteration >= kMaxIterations / 2) scale_m = last_scale_m;
    }
    return pose;
  }

  // A jagged wall seems to hold a scan lengthwise, but only for a cell. A door frame or an end wall
  // goes on resisting, which a probe of several cells tells apart.
  Matrix3d TrustedDirections(const Pose& pose) const {
    const Covariance& information = scan_.hessian;
    const double total = information.xx + information.yy;
    const double strongest = std::pow(LargestSigma(information), 2);
    if (total - strongest >= kWeakShare * strongest) return Matrix3d::Identity();

    const double strongest_rad =
        std::atan2(2 * information.xy, information.xx - information.yy) / 2;
    const Vector3d weakest = Rotation(walls_.layout().map_from_grid.yaw_rad + strongest_rad).col(1);
    const double scale_m = kScaleUnits * unit_m_;
    double least_cost = INFINITY;
    for (const double probe_m : {kProbeUnits * unit_m_, -kProbeUnits * unit_m_}) {
      least_cost = std::min(
          least_cost,
          EvaluateAlignment(walls_, points_, Plus(pose, probe_m * weakest), wall_depth_m_, scale_m)
              .cost);
    }
    const double lost_points =
        (least_cost - scan_.cost) / (scale_m * scale_m / 2) - kProbeNoisePoints;
    const double trust = std::clamp(
        (lost_points / total - kFeaturelessShare) / (kFeaturedShare - kFeaturelessShare), 0.0, 1.0);
    return Matrix3d::Identity() - (1 - std::sqrt(trust)) * weakest * weakest.transpose();
  }

  const DistanceField& walls_;
  const WeightedPoints& points_;
  const double wall_depth_m_;
  const double unit_m_;
  const double gain_;
  const Pose prior_mean_;
  const Matrix3d prior_information_;
  // Shrinks the scan's pull along a direction in which it is not believed.
  Matrix3d trusted_ = Matrix3d::Identity();
  // Of the last iteration.
  AlignmentCost scan_;
  Matrix3d covariance_;
};

}  // namespace

Alignment Aligner::Align(const DistanceField& walls, const WeightedPoints& points,
                         const GaussianPose& prior, const Pose& start, double wall_depth_m) {
  const WeightedPoints mapped = WithoutUnmappedThings(walls, points, {start, prior.covariance});
  return Descent(walls, mapped, std::reduce(points.weights.begin(), points.weights.end()), prior,
                 wall_depth_m)
      .From(start);
}

// A robust loss is not enough: the side of a person who stands by a wall is near enough to pull.
WeightedPoints Aligner::WithoutUnmappedThings(const DistanceField& walls,
                                              const WeightedPoints& points,
                                              const GaussianPose& map_from_base) {
  const size_t size = points.weights.size();
  const Covariance& covariance = map_from_base.covariance;
  in_open_.resize(size);
  MarkPointsInOpen(
      walls, points, map_from_base.mean,
      kInOpenUnits * std::max(walls.layout().resolution_m, kFinestUnitM) + LargestSigma(covariance),
      2 * std::sqrt(covariance.yaw_yaw), in_open_.data());
  weights_.assign(points.weights.begin(), points.weights.end());
  const auto near = [&](size_t a, size_t b) {
    const float dx = points.x_m[a] - points.x_m[b];
    const float dy = points.y_m[a] - points.y_m[b];
    return dx * dx + dy * dy < kUnmappedThingM * kUnmappedThingM;
  };
  for (size_t i = 0; i < size; ++i) {
    if (in_open_[i] == 0) continue;
    weights_[i] = 0;
    for (size_t j = i + 1; j < size && in_open_[j] == 0 && near(i, j); ++j) weights_[j] = 0;
    for (size_t j = i; j > 0 && in_open_[j - 1] == 0 && near(i, j - 1); --j) weights_[j - 1] = 0;
  }
  return {points.x_m, points.y_m, weights_};
}

}  // namespace fleetloc
