#pragma once

#include <cstddef>

#include "core/geometry/pose.h"

namespace fleetloc {

// Many poses in the map frame, as kernels take them: parallel float arrays, with positions
// relative to a double-precision origin. Each array has PaddedSize(size) finite entries.
template <typename Float>
struct BasicPoseSpan {
  Point origin;
  Float* x_m = nullptr;
  Float* y_m = nullptr;
  Float* yaw_rad = nullptr;
  size_t size = 0;

  Pose operator[](size_t i) const { return {origin.x_m + x_m[i], origin.y_m + y_m[i], yaw_rad[i]}; }

  // `first` must be a multiple of kMaxLanes.
  BasicPoseSpan Slice(size_t first, size_t count) const {
    return {origin, x_m + first, y_m + first, yaw_rad + first, count};
  }
};

using PoseSpan = BasicPoseSpan<const float>;
using MutablePoseSpan = BasicPoseSpan<float>;

}  // namespace fleetloc
