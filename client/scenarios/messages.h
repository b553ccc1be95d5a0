#pragma once

#include "core/map/layers.h"
#include "core/sensor/observation.h"
#include "fleetloc/v1/localization.pb.h"

// What the simulator yields, as the API takes it.
namespace fleetloc::sim {

v1::Map ToMap(const MapLayers& layers);

// Without session, epoch and sequence number.
v1::UpdateRequest ToUpdateRequest(const Observation& observation);

}  // namespace fleetloc::sim
