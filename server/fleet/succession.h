#pragma once

#include "absl/status/status.h"
#include "core/map/layers.h"

namespace fleetloc::server {

// Returns FailedPrecondition if robots on `present` plainly could not go on with `next`: it lacks a
// layer that their sensors need, or its grid is drawn in another frame. A map that passes may still
// be in another frame. Linear in the cell count.
absl::Status CheckCanSucceed(const MapLayers& present, const MapLayers& next);

}  // namespace fleetloc::server
