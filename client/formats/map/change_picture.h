#pragma once

#include <filesystem>

#include "absl/status/status.h"
#include "fleetloc/v1/map.pb.h"

namespace fleetloc::formats {

// For telling the user.
inline constexpr char kChangePictureLegend[] =
    "orange appeared, blue vanished, green was discovered; yellow is movable, pink is fixed";

// A PNG with a pixel for each cell of `after`, which shows what differs from `before`, and what is
// movable or fixed. Both must have grids whose cells coincide, but they may differ in extent.
absl::Status WriteChangePicture(const v1::Map& before, const v1::Map& after,
                                const std::filesystem::path& path);

}  // namespace fleetloc::formats
