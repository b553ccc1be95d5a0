#pragma once

#include <optional>
#include <span>

#include "client/formats/ros/names.h"
#include "client/formats/ros/point_cloud.h"
#include "client/formats/ros/transform.h"
#include "fleetloc/v1/observation.pb.h"

namespace fleetloc::formats {

// The scan that a level planar lidar in the sensor's place would give of what stands between floor
// and ceiling, or within `band`.
//
// `stamp_from_base` has the base's poses at even steps through the cloud's sweep, both ends
// included, as seen from the base at the stamp. If it is empty, the points stay where they are.
v1::Scan ReduceCloud(const PointCloud& cloud, const Transform& base_from_sensor,
                     std::span<const Pose> stamp_from_base, const std::optional<HeightBand>& band);

}  // namespace fleetloc::formats
