#pragma once

#include "absl/status/statusor.h"
#include "core/odometry/calibration.h"
#include "fleetloc/v1/calibration.pb.h"

namespace fleetloc {

v1::Calibration ToMessage(const Calibration& calibration);

// Returns InvalidArgument for numbers that learning cannot reach.
absl::StatusOr<Calibration> FromMessage(const v1::Calibration& message);

}  // namespace fleetloc
