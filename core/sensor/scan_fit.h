#pragma once

#include <span>
#include <vector>

#include "core/map/distance_field.h"
#include "core/sensor/beam_class.h"
#include "core/sensor/view.h"

namespace fleetloc {

// How well the map explains a view at one pose.
struct Fit {
  int count = 0;
  // Shares of the samples, by BeamClass.
  float hit = 0;
  float blocked = 0;
  float through_wall = 0;
  float unmapped = 0;
  // See Evidence.
  float evidence = 0;
};

// How far from a wall a hit may end: `constant_m` plus `per_m` of its range.
struct HitTolerance {
  float At(float range_m) const { return constant_m + per_m * range_m; }

  double constant_m = 0;
  double per_m = 0;
};

// For a pose that is exact but for the map's cells.
HitTolerance AlignedTolerance(const DistanceField& walls);

// Casts each sample's beam. Appends to `classified` if it is given.
Fit FitScan(const DistanceField& walls, std::span<const Sample> samples, const Pose& map_from_base,
            const HitTolerance& tolerance, std::vector<ClassifiedBeam>* classified = nullptr);

// The evidence of a pose at which every sample is a hit.
double PerfectEvidence(std::span<const Sample> samples, const HitTolerance& tolerance);

}  // namespace fleetloc
