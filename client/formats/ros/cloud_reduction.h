#pragma once

#include <array>
#include <optional>

#include "client/formats/ros/names.h"
#include "client/formats/ros/point_cloud.h"
#include "client/formats/ros/transform.h"
#include "fleetloc/v1/observation.pb.h"

namespace fleetloc::formats {

// The base's poses at the start, the middle and the end of a sweep, as seen from the base at the
// stamp.
using SweepPoses = std::array<Pose, 3>;

// The scan that a level planar lidar in the sensor's place would give of what stands between floor
// and ceiling, or within `band`.
// Without `stamp_from_base`, the points are not moved to the stamp.
v1::Scan ReduceCloud(const PointCloud& cloud, const Transform& base_from_sensor,
                     const std::optional<SweepPoses>& stamp_from_base,
                     const std::optional<HeightBand>& band);

}  // namespace fleetloc::formats
