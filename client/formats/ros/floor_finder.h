#pragma once

#include <cmath>
#include <span>

namespace fleetloc::formats {

// From the sensor, with z up as in the base frame.
struct LevelPoint {
  float x_m = 0;
  float y_m = 0;
  float z_m = 0;
};

// A plane that is nearly level.
struct LevelPlane {
  float HeightAt(float x_m, float y_m) const { return z_m + slope_x * x_m + slope_y * y_m; }

  float z_m = 0;
  float slope_x = 0;
  float slope_y = 0;
};

struct Storey {
  LevelPlane floor;
  // Infinitely high if none is seen.
  LevelPlane ceiling = {INFINITY};
};

// Finds the planes that many of the points lie on and few lie beyond. `base_z_m` is the height of
// the base frame, which is on the floor or above it. A floor that is out of sight is taken to be
// there, or under the lowest points. A thousand points are enough.
Storey FindStorey(std::span<const LevelPoint> points, float base_z_m);

}  // namespace fleetloc::formats
