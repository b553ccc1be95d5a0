#pragma once

#include "core/localizer/estimate.h"
#include "core/localizer/floors.h"
#include "core/localizer/localizer_state.h"

namespace fleetloc {

// What follows from the state. `diagnostics` has what only the update knows.
Estimate EstimateOf(const LocalizerState& state, Diagnostics diagnostics, const Floors& floors,
                    const v1::Options& options);

Belief BeliefOf(const LocalizerState& state, const Floors& floors, const v1::Options& options);

// The base whose pose is reported, as seen from the base at the stamp; see RefinementOptions.
Pose ReportedBase(const LocalizerState& state, const v1::Options& options);

}  // namespace fleetloc
