#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "core/geometry/region.h"
#include "core/map/distance_field.h"
#include "core/search/search_grid.h"
#include "core/sensor/beams.h"
#include "core/sensor/scan_fit.h"

namespace fleetloc {

// A pose that explains a scan.
struct Place {
  GaussianPose map_from_base;
  Fit fit;
};

struct PlaceQuery {
  // The same scan twice: thinned to search and check by, and whole to align by.
  std::span<const Beam> beams;
  WeightedPoints points;
  std::optional<Region> region;
  // No place fits worse than this.
  float max_misfit = 1;
  size_t budget = 0;
};

// Every place that explains the scan nearly as well as the best one does, best first. Searches by
// end points, then aligns what that finds and casts its beams, which rules out the places that fit
// only by looking through walls.
std::vector<Place> FindPlaces(const DistanceField& walls, const SearchGrid& grid,
                              const PlaceQuery& query);

// Whether two poses are too close to be rivals.
bool IsSamePlace(const Pose& a, const Pose& b);

}  // namespace fleetloc
