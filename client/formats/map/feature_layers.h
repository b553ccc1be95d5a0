#pragma once

#include <string>

#include "absl/status/status.h"
#include "fleetloc/v1/map.pb.h"
#include "formats/yaml.h"

// The layers that a map file spells out: floor plan, landmarks, zones, bounds and areas.
namespace fleetloc::formats {

inline constexpr const char* kFeatureKeys[] = {"floor_plan", "landmarks",     "zones",
                                               "bounds",     "movable_areas", "fixed_areas"};

// Adds those that are present.
absl::Status ReadFeatureLayers(const Yaml& top, v1::Map& map);

std::string FormatFeatureLayers(const v1::Map& map);

}  // namespace fleetloc::formats
