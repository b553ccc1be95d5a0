#include "core/filter/particles.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

#include "core/base/lanes.h"
#include "core/filter/chunks.h"
#include "core/geometry/covariance_matrix.h"
#include "core/motion/sampling.h"

namespace fleetloc {

Particles::Particles(const WeightedPoses& from) : origin(from.origin) {
  Resize(from.size());
  std::ranges::copy(from.x_m, x_m.begin());
  std::ranges::copy(from.y_m, y_m.begin());
  std::ranges::copy(from.yaw_rad, yaw_rad.begin());
  std::ranges::copy(from.weights, weights.begin());
  std::ranges::transform(weights, log_weights.begin(),
                         [](float weight) { return std::log(weight); });
}

void Particles::Resize(size_t count, const Executor& executor) {
  size = count;
  for (std::vector<float>* array : {&x_m, &y_m, &yaw_rad, &log_weights, &weights}) {
    array->resize(PaddedSize(count));
  }
  ForEachChunk(size, kLongChunk, executor, [this](int /*chunk*/, size_t first, size_t length) {
    std::fill_n(&weights[first], length, 1.0F / size);
    std::fill_n(&log_weights[first], length, -std::log(static_cast<float>(size)));
  });
  std::fill(weights.begin() + size, weights.end(), 0.0F);
  std::fill(log_weights.begin() + size, log_weights.end(), -INFINITY);
}

void Particles::Set(size_t i, const Pose& pose) {
  x_m[i] = pose.x_m - origin.x_m;
  y_m[i] = pose.y_m - origin.y_m;
  yaw_rad[i] = WrapAngle(pose.yaw_rad);
}

void Particles::MoveOrigin(const Point& to) {
  for (float& x : x_m) x += origin.x_m - to.x_m;
  for (float& y : y_m) y += origin.y_m - to.y_m;
  origin = to;
}

WeightedPoses Particles::Copy() const {
  const auto unpadded = [&](const std::vector<float>& array) {
    return std::vector<float>(array.begin(), array.begin() + size);
  };
  return {origin, unpadded(x_m), unpadded(y_m), unpadded(yaw_rad), unpadded(weights)};
}

Particles SampleGaussian(const GaussianPose& gaussian, size_t count, Random& random) {
  const Eigen::LDLT<Eigen::Matrix3d> factors(ToMatrix(gaussian.covariance));
  const Eigen::Matrix3d root =
      factors.transpositionsP().transpose() *
      (Eigen::Matrix3d(factors.matrixL()) * factors.vectorD().cwiseMax(0).cwiseSqrt().asDiagonal());
  Particles particles;
  particles.origin = gaussian.mean.position();
  particles.Resize(count);
  MotionDraws draws;
  for (size_t i = 0; i < count; ++i) {
    const size_t k = i % MotionDraws::kCapacity;
    if (k == 0) {
      DrawNoise(NoiseShape::kGaussian, Random(random.Bits()),
                std::min(MotionDraws::kCapacity, count - i), draws);
    }
    particles.Set(i,
                  Plus(gaussian.mean, root * Eigen::Vector3d(draws.first_turn[k], draws.forward[k],
                                                             draws.second_turn[k])));
  }
  return particles;
}

}  // namespace fleetloc
