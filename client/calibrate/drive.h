#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/geometry/pose.h"

namespace fleetloc::calibrate {

// Where one lidar's scans alone put the base on the map, by its stated mount and its own stamps.
class Track {
 public:
  // A stamp that steps back counts as the last one. `after_gap` if scans were left out before it.
  void Add(double stamp_s, const Pose& map_from_base, bool after_gap);
  // Absent outside the track and in its gaps.
  std::optional<Pose> At(double stamp_s) const;

  size_t size() const { return knots_.size(); }
  // The intervals that are under half or over twice `period_s`.
  size_t UnevenCount(double period_s) const;
  // Makes each stamp the mean of those around it, and returns by how much each has moved.
  std::vector<double> EvenOut();

 private:
  struct Knot {
    double stamp_s = 0;
    Pose map_from_base;
    bool after_gap = false;
  };

  std::vector<Knot> knots_;
};

// The odometry that came with a scan, and what that scan showed.
struct Fix {
  size_t lidar = 0;
  // Its place in the lidar's track.
  size_t knot = 0;
  double stamp_s = 0;
  Pose odom_from_base;
  // Its covariance is next to zero in the directions that the scan fixes.
  GaussianPose map_from_base;
};

// A part of a drive in which neither the clock, nor the odometry, nor the pose has jumped.
struct Stint {
  // One for each lidar.
  std::vector<Track> tracks;
  // In the log's order.
  std::vector<Fix> fixes;
};

// All that calibration needs of a log: at most 150 bytes for each scan.
struct Drive {
  // Each lidar's, as the log states it.
  std::vector<Pose> mounts;
  std::vector<Stint> stints;
  double map_cell_m = 0;
  // Between the scans of a lidar, on average.
  double scan_period_s = 0;
};

// The share of the scans whose stamps are not about a period apart.
double UnevenShare(const Drive& drive);

// The same drive, if its lidars scanned at a steady rate and a busy computer stamped the scans when
// it got round to them.
Drive WithEvenStamps(Drive drive);

}  // namespace fleetloc::calibrate
