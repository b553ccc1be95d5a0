#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "core/base/executor.h"
#include "core/map/distance_field.h"
#include "core/map/free_space.h"
#include "core/map/layers.h"
#include "core/search/search_grid.h"
#include "core/sensor/landmark_model.h"
#include "core/sensor/likelihood_field.h"
#include "core/sensor/view.h"
#include "core/sensor/zone_model.h"

namespace fleetloc {

// Everything that is computed from a map once, for all robots on it. Thread-safe.
class MapTables {
 public:
  // `layers` must be valid and outlive this.
  MapTables(const MapLayers& layers, const Executor& executor);

  const FreeSpace& free_space() const { return *free_space_; }
  const LandmarkModel& landmarks() const { return landmarks_; }
  const ZoneModel& zones() const { return zones_; }
  // Null unless the map has a floor plan.
  const IndexedFloorPlan* floor_plan() const { return floor_plan_ ? &*floor_plan_ : nullptr; }

  // Whether the map has a grid or a floor plan, which the calls below need.
  bool has_walls() const { return walls_.has_value(); }
  const DistanceField& walls() const { return *walls_; }

  // For a map with a floor plan: that as a grid, with the fixed areas.
  const MapLayers& raster() const { return own_; }

  bool IsInWall(const Point& in_map) const;
  // The finest that reaches most of the samples.
  const SearchGrid& SearchGridFor(std::span<const Sample> samples) const;

  // Builds the table unless it is the default one, or someone still holds it.
  std::shared_ptr<const LikelihoodField> FieldFor(const EndPointDensity& density,
                                                  const Executor& executor) const;

  static EndPointDensity DefaultDensity();

  // Without the tables of other densities.
  size_t MemoryBytes() const;
  // The most that making the tables holds at once.
  static size_t PeakBytes(const MapLayers& layers);

 private:
  struct SharedField {
    std::once_flag built;
    std::optional<LikelihoodField> field;
  };

  LandmarkModel landmarks_;
  ZoneModel zones_;
  std::optional<IndexedFloorPlan> floor_plan_;
  // Its grid is the floor plan in cells, or the map's with its faint walls made solid.
  MapLayers own_;
  // That, or the map's grid as it is.
  const OccupancyGrid* grid_ = nullptr;

  std::optional<FreeSpace> free_space_;
  std::optional<DistanceField> walls_;
  // Each reaches further than the one before, on coarser cells.
  std::vector<SearchGrid> search_grids_;

  // Held, so that a robot with default options changes floors without waiting for it.
  std::shared_ptr<const LikelihoodField> default_field_;
  mutable std::mutex fields_mutex_;
  mutable std::map<EndPointDensity, std::weak_ptr<SharedField>> fields_;
};

}  // namespace fleetloc
