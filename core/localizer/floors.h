#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "core/localizer/measurements.h"
#include "core/localizer/prepared_map.h"

namespace fleetloc {

// The maps that a robot may be on, each with the present update's measurements against it.
class Floors {
 public:
  // `maps` must not be empty. The others must outlive this.
  Floors(std::vector<std::shared_ptr<const PreparedMap>> maps, const v1::Options& options,
         const Scans& scans, const Executor& executor);

  // Call it whenever the options have changed.
  void Configure();
  // The floor has no sightings, zone detections or reflectors until the next Assign.
  void SetMap(size_t floor, std::shared_ptr<const PreparedMap> map);

  // Returns FailedPrecondition for a sensor whose layer the maps lack. Scans need walls on every
  // floor, and the other sensors their layer on one.
  absl::Status CheckSensors(const Observation& observation) const;
  // Call it after each change of the scans.
  void Assign(const Observation& observation, const ReflectorDepth& depth);

  size_t size() const { return floors_.size(); }
  const MapTables& map(size_t floor) const { return floors_[floor]->map->tables(); }
  Measurements& measurements(size_t floor) { return floors_[floor]->measurements; }

  // On every floor.
  bool HaveWalls() const;
  // On any floor.
  bool HaveLandmarks() const;
  bool has_sightings() const { return !sightings_.empty(); }
  bool has_markers() const { return has_sightings() || has_zone_detections_; }

  // Whether the options ask for the whole-map search, and the maps allow it.
  bool UseSearch() const;

  // The floors that `region` lies on, or all of them without one.
  std::vector<size_t> Under(const std::optional<Region>& region) const;

  size_t MemoryBytes() const { return floors_.size() * sizeof(Floor); }

 private:
  struct Floor {
    std::shared_ptr<const PreparedMap> map;
    Measurements measurements;
  };

  std::unique_ptr<Floor> FloorOf(std::shared_ptr<const PreparedMap> map) const;
  bool AnyMap(const auto& predicate) const;

  const v1::Options& options_;
  const Scans& scans_;
  const Executor& executor_;
  std::vector<std::unique_ptr<Floor>> floors_;
  // Those that some floor knows.
  std::vector<Sighting> sightings_;
  bool has_zone_detections_ = false;
};

}  // namespace fleetloc
