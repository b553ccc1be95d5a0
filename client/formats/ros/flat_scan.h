#pragma once

#include <span>

#include "fleetloc/v1/observation.pb.h"

namespace fleetloc::formats {

// A quarter of a degree each: 6 kB for a scan, and as much again for intensities.
inline constexpr int kFlatScanBeams = 1440;

// Points of a cloud, seen from above, in parallel arrays.
struct FlatReturns {
  // Counter-clockwise from the rear, in beams: at least 0 and less than kFlatScanBeams. A beam's
  // axis is in the middle of its unit.
  std::span<const float> bearings;
  // Zero for a point that is to be left out.
  std::span<const float> ranges_m;
  std::span<const float> heights_m;
  std::span<const float> intensities;
};

// Each beam reads the nearest surface among its returns, and the brightest return from that. A
// beam without one is NaN, since a cloud does not tell open space from what the sensor cannot see.
//
// What lies within `body_radius_m` may be the robot's own deck or load. It counts only if it is
// upright and nothing is seen beyond it.
v1::Scan ScanOfReturns(const FlatReturns& returns, float body_radius_m);

}  // namespace fleetloc::formats
