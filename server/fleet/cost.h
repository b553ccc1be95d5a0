#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "core/localizer/estimate.h"
#include "core/localizer/prepared_map.h"
#include "fleetloc/v1/localization.pb.h"

// How long work may take, known before any of it is done. The figures are rough: they only choose a
// lane, order its queue and catch the absurd.
namespace fleetloc::server {

struct Effort {
  enum class Kind {
    kLight,
    // Many light ones: the update of a robot that follows many places.
    kUndecided,
    kHeavy,
  };

  Kind kind = Kind::kLight;
  double time_ns = 0;
};

// For starting a filter or changing its options.
Effort EffortToStart(const v1::Options& options);

// Returns ResourceExhausted for an update that could take ten seconds or more.
absl::StatusOr<Effort> EffortToTrack(const v1::UpdateRequest& request, const v1::Options& options,
                                     const MapLayers& map, const Estimate& last);

// It is light on any map, unless the options ask for more than the usual budget.
Effort EffortToSearch(const v1::Options& options, double free_area_m2);

}  // namespace fleetloc::server
