#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "core/localizer/estimate.h"
#include "core/map/layers.h"
#include "fleetloc/v1/localization.pb.h"
#include "server/fleet/settings.h"

// What a session or an update may cost at most, known before any of it is spent.
namespace fleetloc::server {

// Returns ResourceExhausted for more particles than the server allows.
absl::StatusOr<int64_t> SessionBytes(const v1::Options& options, const FleetSettings& settings);

enum class Effort {
  // About a millisecond at most.
  kLight,
  kHeavy,
};

// For starting a filter or changing its options.
Effort EffortOf(const v1::Options& options);

// Returns ResourceExhausted for an update that could take ten seconds or more.
absl::StatusOr<Effort> EffortOf(const v1::UpdateRequest& request, const v1::Options& options,
                                const MapLayers& map, const Estimate& last);

}  // namespace fleetloc::server
