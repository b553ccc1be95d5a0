#pragma once

#include <array>

#include "core/geometry/pose.h"
#include "fleetloc/v1/observation.pb.h"

namespace fleetloc::formats {

// A pose in three dimensions. Like Pose, it is named `a_from_b`.
struct Transform {
  std::array<double, 3> translation_m = {0, 0, 0};
  // A unit quaternion in ROS's order: x, y, z, w.
  std::array<double, 4> rotation = {0, 0, 0, 1};

  bool operator==(const Transform&) const = default;
};

// False for garbage: a translation that is absurd or a rotation far from unit length.
bool IsPlausible(const Transform& transform);

// These take plausible transforms.
Transform operator*(const Transform& a_from_b, const Transform& b_from_c);
Transform Inverse(const Transform& a_from_b);
Transform Interpolate(const Transform& from, const Transform& to, double fraction);
double Distance(const Transform& a, const Transform& b);
double AngleBetween(const Transform& a, const Transform& b);

// Drops height, roll and pitch.
Pose ToPose(const Transform& transform);
Transform ToTransform(const Pose& pose);
Transform ToTransform(const v1::Mount& mount);
v1::Mount ToMount(const Transform& base_from_sensor);

}  // namespace fleetloc::formats
