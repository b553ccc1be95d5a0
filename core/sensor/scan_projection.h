#pragma once

#include "core/geometry/pose.h"
#include "core/sensor/observation.h"

namespace fleetloc {

// Parallel arrays with PaddedSize(beam count) entries; see Beam and BeamSet for their meaning.
struct ProjectedScan {
  float* start_x_m;
  float* start_y_m;
  float* end_x_m;
  float* end_y_m;
  // Holds the raw readings beforehand.
  float* ranges_m;
  float* max_ranges_m;
};

// Takes each beam through the 3-D mount onto the floor, and from where the base was when the beam
// was measured to where it was at the stamp.
void ProjectScan(const Scan& scan, const Twist& velocity, float min_range_m, float max_range_m,
                 const ProjectedScan& out);

}  // namespace fleetloc
