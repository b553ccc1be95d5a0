#include "core/registration/descent.h"

#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <algorithm>
#include <cmath>

#include "core/geometry/covariance_matrix.h"

namespace fleetloc {
namespace {

using Eigen::Matrix3d;
using Eigen::Vector3d;

// Neighbouring patches share their errors, so a view is worth this much weight at most.
constexpr double kIndependentWeight = 50;
// A patch stops pulling at about this many of its standard deviations from a surface.
constexpr double kScaleSigmas = 2.85;
// Of the Student's t prior.
constexpr double kPriorFreedom = 7;
constexpr int kMaxIterations = 10;
// A step below this share of the scale is the last.
constexpr double kConverged = 0.03;

// Noisy normals seem to hold this share of the patches in a direction in which nothing holds them.
constexpr double kNoiseShare = 0.003;
// A direction that under this share of the patches hold is probed by a step of this length.
constexpr double kWeakShare = 0.1;
constexpr double kProbeM = 0.25;
// The probe throws this share of the patches off their surfaces by chance. It takes this many more
// for the direction to be believed in full.
constexpr double kProbeNoiseShare = 0.02;
constexpr double kConvincingPatches = 8;

// The patches' Gauss-Newton equations along their principal axes, the weakest first. A turn is
// measured by how far it moves the typical patch.
struct Axes {
  Axes() = default;
  explicit Axes(const PatchCost& patches) {
    const Vector3d to_metres(1, 1, std::sqrt((patches.leverage + 1e-6) / (patches.pull + 1e-6)));
    const Matrix3d per_metre = to_metres.cwiseInverse().asDiagonal();
    Eigen::SelfAdjointEigenSolver<Matrix3d> eigen;
    eigen.computeDirect(per_metre * ToMatrix(patches.hessian) * per_metre);
    steps = per_metre * eigen.eigenvectors();
    measures = to_metres.asDiagonal() * eigen.eigenvectors();
    const double noise = kNoiseShare * patches.pull + 0.1;
    firmness = (eigen.eigenvalues().array() - noise).max(0);
    offsets_m =
        (steps.transpose() * Vector3d(patches.gradient)).array() / (firmness.array() + noise);
  }

  // By columns: the change of pose that goes a metre along each axis, and its dual.
  Matrix3d steps;
  Matrix3d measures;
  // The weight of the patches that hold each axis, and how far from their optimum the pose is.
  Vector3d firmness;
  Vector3d offsets_m;
};

// Gauss-Newton with reweighting, on one view and one prior.
class Descent {
 public:
  Descent(const Surfaces& surfaces, const GaussianPose& prior)
      : surfaces_(surfaces),
        prior_(prior),
        information_(ToMatrix(prior.covariance + surfaces.slack).inverse()),
        gain_(kIndependentWeight / std::max(surfaces.weight, kIndependentWeight) /
              (surfaces.sigma_m * surfaces.sigma_m)) {}

  Alignment From(const Pose& start) {
    Pose pose = Converge(start);
    const double trust = TrustInWeakestAxis();
    if (trust < 1) {
      axes_.firmness[0] *= trust;
      pose = Solve();
    }
    if (trust < 0.3) pose = WithoutMoveAlongWeakestAxis(pose);

    const Matrix3d share = Matrix3d::Identity() - covariance_ * from_patches_;
    const Vector3d offset = Minus(pose, prior_.mean);
    Alignment result{
        .pose = {pose, ToCovariance(share * ToMatrix(prior_.covariance) * share.transpose() +
                                    covariance_ * from_patches_ * covariance_.transpose())},
        .prior_cost =
            (kPriorFreedom + 3) / 2 * std::log1p(offset.dot(information_ * offset) / kPriorFreedom),
        .agreement = patches_.agreement / (surfaces_.weight + 1e-6),
        .overshoot_m = patches_.overshoot_m};
    Matrix3d::Map(result.prior_share.data()) = share;
    return IsPlausible(result.pose) ? result : Alignment{prior_};
  }

 private:
  Pose Converge(Pose pose) {
    const double last_scale_m = kScaleSigmas * surfaces_.sigma_m;
    double next_scale_m = std::max(last_scale_m, surfaces_.reach_m);
    for (int iteration = 0; iteration < kMaxIterations; ++iteration) {
      at_ = pose;
      scale_m_ = next_scale_m;
      patches_ = surfaces_.cost(at_, scale_m_);
      axes_ = Axes(patches_);
      pose = Solve();

      // How far that moved a point 3 m away.
      const double moved_m = Distance(pose, at_) + 3 * AngleBetween(pose, at_);
      if (scale_m_ == last_scale_m && !(moved_m > kConverged * scale_m_)) break;
      if (moved_m < scale_m_ / 5 || iteration >= kMaxIterations / 2) next_scale_m = last_scale_m;
    }
    return pose;
  }

  Pose Solve() {
    const Vector3d offset = Minus(at_, prior_.mean);
    const Matrix3d from_prior = PriorInformationAt(offset);
    const Matrix3d weighted = gain_ * axes_.measures * axes_.firmness.asDiagonal();
    from_patches_ = weighted * axes_.measures.transpose();
    covariance_ = (from_patches_ + from_prior).inverse();
    return Plus(at_, -covariance_ * (weighted * axes_.offsets_m + from_prior * offset));
  }

  // Student's t, but it gives way only in the direction of the slip: a heading that is far off says
  // nothing against the distance driven.
  Matrix3d PriorInformationAt(const Vector3d& offset) const {
    const Vector3d pull = information_ * offset;
    const double distance_sq = offset.dot(pull);
    const double trust = (kPriorFreedom + 3) / (kPriorFreedom + distance_sq);
    if (trust >= 1) return information_;
    return information_ - (1 - trust) / distance_sq * pull * pull.transpose();
  }

  // A jagged wall seems to hold a scan lengthwise, but only for a cell. A door frame or an end wall
  // goes on resisting, which a probe tells apart.
  double TrustInWeakestAxis() const {
    const double firmness = axes_.firmness[0];
    if (firmness == 0) return 0;
    if (firmness > kWeakShare * patches_.pull + 3 * surfaces_.patch_weight) return 1;
    double lost = INFINITY;
    for (const double probe_m : {kProbeM, -kProbeM}) {
      const PatchCost probed = surfaces_.cost(Plus(at_, probe_m * axes_.steps.col(0)), scale_m_);
      lost = std::min(lost, patches_.support - probed.support - kProbeNoiseShare * patches_.pull);
      if (lost <= 0) return 0;
    }
    return std::pow(std::min(lost / surfaces_.patch_weight / kConvincingPatches, 1.0), 2);
  }

  // A wall's direction is measured a little differently each time. To a linear filter the
  // measurements then cross, and fix a belief that is metres long somewhere along the wall.
  Pose WithoutMoveAlongWeakestAxis(const Pose& pose) {
    Vector3d along(axes_.steps(0, 0), axes_.steps(1, 0), 0);
    const bool is_mostly_a_turn = along.squaredNorm() < 0.5;
    along.normalize();
    if (is_mostly_a_turn || along.dot(ToMatrix(prior_.covariance) * along) < 0.2 * 0.2) return pose;
    covariance_ -= along * (along.transpose() * covariance_);
    return Plus(pose, -along * along.dot(Minus(pose, prior_.mean)));
  }

  const Surfaces& surfaces_;
  const GaussianPose& prior_;
  const Matrix3d information_;
  const double gain_;

  // Of the last iteration.
  Pose at_;
  double scale_m_ = 0;
  PatchCost patches_;
  Axes axes_;
  Matrix3d from_patches_;
  Matrix3d covariance_;
};

}  // namespace

Alignment Descend(const Surfaces& surfaces, const GaussianPose& prior, const Pose& start) {
  return Descent(surfaces, prior).From(start);
}

}  // namespace fleetloc
