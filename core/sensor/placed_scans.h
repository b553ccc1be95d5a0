#pragma once

#include <cstddef>
#include <span>

#include "core/geometry/pose.h"
#include "core/map/distance_field.h"
#include "core/sensor/beams.h"
#include "core/sensor/view.h"

namespace fleetloc {

// One update's scans, and where they lie on the map. It borrows from the localizer.
struct PlacedScans {
  const BeamSet& beams;
  // One of each for each scan of `beams`.
  std::span<const View::Part> parts;
  std::span<const size_t> lidars;
  // The pose at which alignment laid them on the map, and how well it knows that.
  GaussianPose map_from_base;
  // How far behind a surface the map's walls lie.
  double wall_depth_m = 0;
  // What was aligned, and with what.
  const View& view;
  const DistanceField& walls;
  // Since the last view, by all that the robot has but the map.
  GaussianPose moved;
};

}  // namespace fleetloc
