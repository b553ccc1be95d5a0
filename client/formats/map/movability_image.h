#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "client/formats/map/image.h"
#include "fleetloc/v1/map.pb.h"

// A grid's movability as a grey image, in which white is 0 and black is 100.
namespace fleetloc::formats {

// What has been erased in an image editor counts as white.
std::string MovabilityOf(GreyImage image);

// A PNG file, from which MovabilityOf gives the same bytes.
absl::StatusOr<std::string> EncodeMovability(const v1::OccupancyGrid& grid);

}  // namespace fleetloc::formats
