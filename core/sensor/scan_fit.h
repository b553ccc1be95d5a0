#pragma once

#include <span>
#include <vector>

#include "core/map/distance_field.h"
#include "core/sensor/beam_class.h"
#include "core/sensor/beams.h"

namespace fleetloc {

// How well the map explains measurements at one pose.
struct Fit {
  int count = 0;
  // Shares of the measurements, by BeamClass.
  float hit = 0;
  float blocked = 0;
  float through_wall = 0;
  float unmapped = 0;
  // The mean penalty, from 0 (every beam ends on a wall) to 1 (every beam passes through one). A
  // penalty is a negative log-likelihood, scaled.
  float misfit = 0;
  // How many independent beams they are worth.
  float independent_count = 0;
};

// The misfit of a robot that is known to have about `crowd_share` of its view blocked: up to that,
// blocked beams say next to nothing against its pose.
float MisfitInCrowd(const Fit& fit, float crowd_share);

// What turns a difference in this scan's misfit into a log-likelihood ratio.
double Evidence(const Fit& fit);

// How far from a wall a hit may end: `constant_m` plus `per_m` of its range.
struct HitTolerance {
  double constant_m = 0;
  double per_m = 0;
};

// For a pose that is exact but for the map's cells.
HitTolerance AlignedTolerance(const DistanceField& walls);

// Casts each beam, all of which must have returned. Appends to `classified` if it is given.
Fit FitScan(const DistanceField& walls, std::span<const Beam> beams, const Pose& map_from_base,
            const HitTolerance& tolerance, std::vector<ClassifiedBeam>* classified = nullptr);

}  // namespace fleetloc
