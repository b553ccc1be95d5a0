#pragma once

#include <vector>

#include "client/calibrate/drive.h"

namespace fleetloc::calibrate {

struct Measured {
  // If the drive did not determine it, the stated or usual one.
  double value = 0;
  // A standard deviation.
  double sigma = 0;
  bool determined = false;
};

struct Result {
  struct Lidar {
    Pose mount() const { return {x_m.value, y_m.value, yaw_rad.value}; }

    // In the base frame.
    Measured x_m;
    Measured y_m;
    Measured yaw_rad;
    // The stamp less the true time.
    Measured delay_s;
  };

  // In the order of the drive's.
  std::vector<Lidar> lidars;
  // As in calibration.proto.
  Measured wheel_scale;
  Measured turn_scale;
  Measured veer_rad_per_m;
  // Many scans are stamped far from a period after the last, which blurs the delays.
  bool uneven_stamps = false;
};

// Finds the mounts, delays and wheel errors under which the lidars' motion on the map agrees best
// with the wheels' (hand-eye calibration), by robust least squares. Linear in the drive's length.
Result FitCalibration(const Drive& drive);

}  // namespace fleetloc::calibrate
