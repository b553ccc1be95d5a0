#pragma once

#include <cstddef>
#include <vector>

#include "core/base/executor.h"
#include "core/base/random.h"
#include "core/filter/weighted_poses.h"
#include "core/geometry/pose_span.h"

namespace fleetloc {

// Weighted poses as padded arrays. The padding has finite poses and no weight.
struct Particles {
  Particles() = default;
  explicit Particles(const WeightedPoses& from);

  // Makes the weights equal. Poses that were there stay.
  void Resize(size_t count, const Executor& executor = SerialExecutor());
  void Set(size_t i, const Pose& pose);
  // Keeps the poses where they are in the map frame.
  void MoveOrigin(const Point& to);

  PoseSpan poses() const { return {origin, x_m.data(), y_m.data(), yaw_rad.data(), size}; }
  MutablePoseSpan mutable_poses() { return {origin, x_m.data(), y_m.data(), yaw_rad.data(), size}; }
  WeightedPoses Copy() const;

  size_t size = 0;
  Point origin;
  std::vector<float> x_m;
  std::vector<float> y_m;
  std::vector<float> yaw_rad;
  // Sensors add to these. Normalize then makes `weights` agree with them, and sum to 1.
  std::vector<float> log_weights;
  std::vector<float> weights;
};

// `count` equally weighted draws. The covariance may be singular.
Particles SampleGaussian(const GaussianPose& gaussian, size_t count, Random& random);

}  // namespace fleetloc
