#pragma once

#include <cmath>
#include <numbers>
#include <span>

#include "fleetloc/v1/observation.pb.h"

namespace fleetloc::formats {

// A quarter of a degree each: 6 kB for a scan, and as much again for intensities.
inline constexpr int kFlatScanBeams = 1440;

// A point of a cloud, seen from above.
struct FlatReturn {
  // In beams from the rear, counter-clockwise: from 0 to kFlatScanBeams, both straight back.
  float bearing = 0;
  float range_m = 0;
  float height_m = 0;
  float intensity = 0;
};

// The bearing of a point that is `x_m` ahead and `y_m` to the left, and not at the origin. The
// series (Abramowitz and Stegun, 4.4.47) is good to 0.001 degrees, and far faster than std::atan2.
inline float FlatBearing(float x_m, float y_m) {
  constexpr float kPi = std::numbers::pi_v<float>;
  const float ahead_m = std::abs(x_m);
  const float aside_m = std::abs(y_m);
  const float t = (aside_m - ahead_m) / (aside_m + ahead_m);
  const float tt = t * t;
  const float from_axis_rad =
      kPi / 4 + t * (0.9998660F +
                     tt * (-0.3302995F + tt * (0.1801410F + tt * (-0.0851330F + tt * 0.0208351F))));
  const float angle_rad = std::copysign(x_m < 0 ? kPi - from_axis_rad : from_axis_rad, y_m);
  return (angle_rad + kPi) * (kFlatScanBeams / (2 * kPi));
}

// Each beam reads the nearest surface among its returns, and the brightest return from that. A
// beam without one is NaN, since a cloud does not tell open space from what the sensor cannot see.
//
// What lies within `body_radius_m` may be the robot's own deck or load. It counts only if it is
// upright and nothing is seen beyond it.
v1::Scan ScanOfReturns(std::span<const FlatReturn> returns, float body_radius_m);

}  // namespace fleetloc::formats
