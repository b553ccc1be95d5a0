#pragma once

#include <optional>

#include "core/base/random.h"
#include "core/belief/posterior.h"
#include "core/localizer/floors.h"

// How particles cover the floors where no search can: without a lidar, or under the textbook's ways
// of recovery. A floor has at most one cloud.
namespace fleetloc {

// All over each floor that `region` lies on, or over all floors.
std::vector<Hypothesis> ScatterOverFloors(const Floors& floors, const std::optional<Region>& region,
                                          const v1::Options& options, const Random& random);

// Call it on a settled posterior. While the robot may be elsewhere, each floor that lacks a cloud
// gets one. Once a cloud has won, it must also beat the same pose on the other floors, whose own
// clouds may have missed it.
Posterior CoverFloors(Posterior posterior, const Floors& floors, const v1::Options& options,
                      const Random& random);

}  // namespace fleetloc
