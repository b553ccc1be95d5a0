#pragma once

#include <cstddef>
#include <memory>

#include "absl/status/statusor.h"
#include "core/base/executor.h"
#include "core/map/layers.h"

namespace fleetloc {

class MapTables;

// A map with the tables that localizing on it needs.
//
// Immutable to its users: all robots on the map share one across threads.
class PreparedMap {
 public:
  // Time and memory are linear in the cell count. Returns InvalidArgument that names what is wrong
  // with the layers: sizes that disagree, numbers that are not finite, no place for a robot.
  static absl::StatusOr<std::shared_ptr<const PreparedMap>> Create(
      MapLayers layers, const Executor& executor = SerialExecutor());

  // About the most that Create will hold at once, with the layers. Fails as Create does.
  static absl::StatusOr<size_t> PeakBytes(const MapLayers& layers);

  ~PreparedMap();

  const MapLayers& layers() const { return layers_; }
  // The same, unless they have a floor plan: then that in cells. Changes are found against these.
  const MapLayers& cell_layers() const;
  double free_area_m2() const;
  // Without the tables that other options add; see ScanTable.
  size_t MemoryBytes() const;

  // For the localizer; see map_tables.h.
  const MapTables& tables() const { return *tables_; }

 private:
  PreparedMap(MapLayers layers, const Executor& executor);

  MapLayers layers_;
  std::unique_ptr<const MapTables> tables_;
};

}  // namespace fleetloc
