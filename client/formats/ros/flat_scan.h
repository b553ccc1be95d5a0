#pragma once

#include <cmath>
#include <span>

#include "fleetloc/v1/observation.pb.h"

namespace fleetloc::formats {

// A quarter of a degree each: 6 kB for a scan, and as much again for intensities.
inline constexpr int kMostFlatBeams = 1440;

// Points of a cloud, seen from above, in parallel arrays.
struct FlatReturns {
  // Counter-clockwise from the rear, in the finest beams: at least 0 and under kMostFlatBeams.
  std::span<const float> bearings;
  // Zero for a point that is to be left out.
  std::span<const float> ranges_m;
  // Over the sensor.
  std::span<const float> heights_m;
  std::span<const float> intensities;
};

// Where the robot may see its own deck or load.
struct Body {
  // What is nearer counts only if nothing is seen beyond it.
  float radius_m = 0;
  // What is also under this height counts only if it is upright.
  float deck_below_m = -INFINITY;
};

// Each beam reads the nearest surface among its returns, and the brightest return from that. A
// beam without one is NaN, since a cloud does not tell open space from what the sensor cannot see.
v1::Scan ScanOfReturns(const FlatReturns& returns, const Body& body);

}  // namespace fleetloc::formats
