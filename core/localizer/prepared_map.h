#pragma once

#include <cstddef>
#include <memory>

#include "absl/status/statusor.h"
#include "core/base/executor.h"
#include "core/map/layers.h"

namespace fleetloc {

// A map with the tables that localizing on it needs.
//
// Immutable to its users: all robots on the map share one across threads.
class PreparedMap {
 public:
  // Time and memory are linear in the cell count. Returns InvalidArgument that names what is wrong
  // with the layers: sizes that disagree, numbers that are not finite, no place for a robot.
  static absl::StatusOr<std::shared_ptr<const PreparedMap>> Create(
      MapLayers layers, const Executor& executor = SerialExecutor());

  const MapLayers& layers() const;
  size_t MemoryBytes() const;
};

}  // namespace fleetloc
