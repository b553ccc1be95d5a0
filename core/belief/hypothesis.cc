#include "core/belief/hypothesis.h"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>

#include "core/geometry/covariance_matrix.h"

namespace fleetloc {

double Hypothesis::RecentEvidence() const {
  if (!other_lidar_evidence) return evidence;
  return std::max(evidence + *other_lidar_evidence, std::max(evidence, *other_lidar_evidence) - 1);
}

size_t RankOnFloor(std::span<const Hypothesis> all, size_t index) {
  return std::ranges::count(all.first(index), all[index].floor, &Hypothesis::floor);
}

double LogPlaceCount(const Covariance& covariance) {
  const double ratio = ToMatrix(covariance + kPlace).determinant() / ToMatrix(kPlace).determinant();
  return std::log(std::max(ratio, 1.0)) / 2;
}

double DistanceSq(const GaussianPose& belief, const Pose& pose) {
  const Eigen::Vector3d offset = Minus(pose, belief.mean);
  return offset.dot(ToMatrix(belief.covariance + kPlace).inverse() * offset);
}

}  // namespace fleetloc
