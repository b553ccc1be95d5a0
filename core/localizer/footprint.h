#pragma once

#include <cstddef>
#include <optional>

#include "core/localizer/prepared_map.h"
#include "core/sensor/likelihood_field.h"

namespace fleetloc {
namespace v1 {
class Options;
}

// The most memory that a localizer with some options can come to use, whatever it is told. It is
// known beforehand, so that a server can refuse what it has no room for.
struct Footprint {
  // `options` must have passed ValidateOptions. `floor_count` is the number of its maps.
  static Footprint Of(const v1::Options& options, size_t floor_count = 1);

  // Of all hypotheses together.
  size_t particles = 0;
  // From one call to the next, for updates of up to kUsualBeams.
  size_t lasting_bytes = 0;
  // On top of that while a call runs, with what it returns, but for Stages.
  size_t working_bytes = 0;
  // Of both, what a localizer has until its first update.
  size_t starting_bytes = 0;
  // Of a SavedState.
  size_t saved_bytes = 0;

  static constexpr size_t kUsualBeams = 4096;
  // What each further beam of an update adds, for good.
  static constexpr size_t kBytesPerBeam = 64;
};

// A table that options add to a map. Localizers with the same density share it, and the last of
// them frees it. A localizer with several floors needs one for each.
struct ScanTable {
  // Nothing if the options need no table beyond those that the map has anyway.
  static std::optional<ScanTable> For(const v1::Options& options, const PreparedMap& map);

  EndPointDensity density;
  size_t bytes = 0;
};

}  // namespace fleetloc
