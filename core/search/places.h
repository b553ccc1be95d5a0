#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "core/geometry/region.h"
#include "core/map/distance_field.h"
#include "core/search/search_grid.h"
#include "core/sensor/scan_fit.h"
#include "core/sensor/view.h"

namespace fleetloc {

// A pose that explains a scan.
struct Place {
  GaussianPose map_from_base;
  Fit fit;
};

struct PlaceQuery {
  const View& view;
  std::optional<Region> region;
  size_t budget = 0;
  // See SearchLimits.
  const Executor& executor = SerialExecutor();
  // Checked as well, however their end points fit.
  std::span<const Pose> hints;
};

// The places where the view's end points fit nearly as well as at the best one, each aligned and
// then judged by casting its beams. The one with the most evidence comes first.
std::vector<Place> FindPlaces(const DistanceField& walls, const SearchGrid& grid,
                              const PlaceQuery& query);

}  // namespace fleetloc
