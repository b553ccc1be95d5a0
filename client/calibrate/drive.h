#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/geometry/pose.h"

namespace fleetloc::calibrate {

// Where one scan alone puts its lidar on the map. That does not depend on the stated mount.
struct Fix {
  size_t lidar = 0;
  // Of the middle of the sweep.
  double stamp_s = 0;
  GaussianPose map_from_lidar;
};

// The odometry over time.
class WheelTrack {
 public:
  // Ignores a sample that is no later than the last.
  void Add(double stamp_s, const Pose& odom_from_base);
  // Absent outside the samples' time.
  std::optional<Pose> At(double stamp_s) const;

 private:
  std::vector<double> stamps_s_;
  std::vector<Pose> poses_;
};

// A part of a drive in which neither the clock, nor the odometry, nor the pose has jumped.
struct Stint {
  WheelTrack wheels;
  // In the log's order.
  std::vector<Fix> fixes;
};

// All that calibration needs of a log: about 130 bytes for each scan.
struct Drive {
  // Each lidar's, as the log states it.
  std::vector<Pose> mounts;
  std::vector<Stint> stints;
  double map_cell_m = 0;
};

}  // namespace fleetloc::calibrate
