#include "core/search/alignment.h"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/tune.h"
#include "core/geometry/covariance_matrix.h"
#include "core/search/alignment_cost.h"

namespace fleetloc {
namespace {

using Eigen::Matrix3d;
using Eigen::Vector3d;

TUNE(kIndependentPoints, 30);
TUNE(kSigmaCells, 0.7);
TUNE(kScaleCells, 2);
TUNE(kStartScale, 2);
TUNE(kPriorFreedom, 4);
TUNE(kWeakRatio, 0.3);
TUNE(kProbeCells, 4);
TUNE(kProbeNeed, 1);
TUNE(kMaxIterations, 10);

class Aligner {
 public:
  Aligner(const DistanceField& walls, const WeightedPoints& points, const GaussianPose& prior)
      : walls_(walls), points_(points), prior_mean_(prior.mean) {
    const double cell_m = std::max(walls.layout().resolution_m, 0.04);
    total_weight_ = std::reduce(points.weights.begin(), points.weights.end());
    scale_m_ = kScaleCells * cell_m;
    gain_ = kIndependentPoints / std::max<double>(total_weight_, kIndependentPoints) /
            std::pow(kSigmaCells * cell_m, 2);
    prior_information_ = (ToMatrix(prior.covariance) + 1e-6 * Matrix3d::Identity()).inverse();
  }

  Alignment Run(const Pose& start) {
    Pose pose = Descend(start, kStartScale * scale_m_);
    const Covariance& h = last_.hessian;
    const double strong = std::pow(LargestSigma(h), 2);
    const double weak = h.xx + h.yy - strong;
    if (weak < kWeakRatio * strong) {
      const double angle_rad = std::atan2(2 * h.xy, h.xx - h.yy) / 2;
      const Vector3d direction(-std::sin(angle_rad), std::cos(angle_rad), 0);
      const Vector3d probe = direction * kProbeCells / kScaleCells * scale_m_;
      const double rise =
          std::min(EvaluateAlignment(walls_, points_, Plus(pose, probe), scale_m_).cost,
                   EvaluateAlignment(walls_, points_, Plus(pose, -probe), scale_m_).cost) -
          last_.cost;
      if (rise < kProbeNeed * scale_m_ * scale_m_ / 2 * std::sqrt(total_weight_ / 64)) {
        trusted_ -= direction * direction.transpose();
        pose = Descend(pose, scale_m_);
      }
    }
    return {{pose, ToCovariance(covariance_)},
            gain_ * last_.cost +
                (kPriorFreedom + 3) / 2 * std::log1p(PriorDistanceSq(pose) / kPriorFreedom)};
  }

 private:
  double PriorDistanceSq(const Pose& pose) const {
    const Vector3d offset = Minus(pose, prior_mean_);
    return offset.dot(prior_information_ * offset);
  }

  Pose Descend(Pose pose, double scale_m) {
    for (int iteration = 0; iteration < kMaxIterations; ++iteration) {
      last_ = EvaluateAlignment(walls_, points_, pose, scale_m);
      const double trust =
          std::min(1.0, (kPriorFreedom + 3) / (kPriorFreedom + PriorDistanceSq(pose)));
      const Matrix3d prior = trust * prior_information_;
      covariance_ = (gain_ * trusted_ * ToMatrix(last_.hessian) * trusted_ + prior).inverse();
      const Vector3d step = -covariance_ * (gain_ * trusted_ * Vector3d(last_.gradient) +
                                            prior * Minus(pose, prior_mean_));
      pose = Plus(pose, step);
      const double step_m = step.head<2>().norm() + 3 * std::abs(step.z());
      if (scale_m == scale_m_ && step_m < 0.02 * scale_m) break;
      if (step_m < 0.1 * scale_m || iteration >= kMaxIterations / 2)
        scale_m = std::max(scale_m_, scale_m / 2);
    }
    return pose;
  }

  const DistanceField& walls_;
  const WeightedPoints& points_;
  Pose prior_mean_;
  Matrix3d prior_information_;
  double total_weight_ = 0;
  double scale_m_ = 0;
  double gain_ = 0;
  Matrix3d trusted_ = Matrix3d::Identity();
  AlignmentCost last_;
  Matrix3d covariance_;
};

}  // namespace

Alignment Align(const DistanceField& walls, const WeightedPoints& points, const GaussianPose& prior,
                const Pose& start) {
  return Aligner(walls, points, prior).Run(start);
}

}  // namespace fleetloc
