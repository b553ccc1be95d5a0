#pragma once

#include "core/localizer/estimate.h"
#include "core/localizer/localizer_state.h"

namespace fleetloc {

// Judges the state and brings `state.estimate` up to date with the hypotheses.
void UpdateEstimate(LocalizerState& state, const MapTables& map, const v1::Options& options);

Belief BeliefOf(const LocalizerState& state, const MapTables& map, const v1::Options& options);

}  // namespace fleetloc
