#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/geometry/pose.h"
#include "core/sensor/beams.h"

namespace fleetloc {

// What one lidar's intensities are like. They have no unit, and each make has a scale of its own.
struct Brightness {
  // Whether a return stands out as only a reflector's does.
  bool IsBright(float intensity) const;

  // The median and the 90th percentile of a scan, on average over the last ones.
  float median = 0;
  float high = 0;
  // The highest so far. A lidar that gives it again has a scale that ends there.
  float top = 0;
  uint32_t scan_count = 0;
};

// A few bright returns in a row, narrow enough to be a reflector. In the base frame.
struct Glint {
  Point position;
  // Of unit length, away from the lidar.
  Point direction;
  double sigma_m = 0;
};

// More in one update are no reflectors, but a surface that sparkles.
inline constexpr size_t kMostGlints = 64;

// Appends the glints of `scan`, whose beams begin at `first`, but stops one past kMostGlints. Then
// it learns from the scan. `base_from_taken` is as in View::Part.
void FindGlints(const Scan& scan, const BeamSet& beams, size_t first, const Pose& base_from_taken,
                Brightness& brightness, std::vector<Glint>& glints);

}  // namespace fleetloc
