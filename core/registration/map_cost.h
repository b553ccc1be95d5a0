#pragma once

#include "core/geometry/pose.h"
#include "core/map/distance_field.h"
#include "core/registration/descent.h"
#include "core/sensor/view.h"

namespace fleetloc {

// Against the map's walls, interpolated between cells, and in the distance field's x and y. A flat
// patch is pulled only along its own normal, so a jagged wall does not hold it lengthwise.
PatchCost CostOnMap(const DistanceField& walls, const Patches& patches, const Pose& map_from_base,
                    double scale_m);

// Writes a patch's weight if it lies further from every wall than `constant_m`
// plus `per_m` of its range, and else zero.
void MarkStrayPatches(const DistanceField& walls, const Patches& patches, const Pose& map_from_base,
                      double constant_m, double per_m, float* marks);

}  // namespace fleetloc
