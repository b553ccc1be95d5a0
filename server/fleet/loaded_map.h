#pragma once

#include <map>
#include <memory>

#include "absl/status/statusor.h"
#include "core/localizer/footprint.h"
#include "core/localizer/prepared_map.h"
#include "fleetloc/v1/map.pb.h"
#include "server/base/mutex.h"
#include "server/fleet/map_changes.h"
#include "server/fleet/resources.h"

namespace fleetloc::server {

// A map in memory, shared by its sessions and by all its names. Thread-safe.
class LoadedMap {
 public:
  // `row` is as the store has it. Blocks, and returns ResourceExhausted before it takes more memory
  // than there is.
  static absl::StatusOr<std::shared_ptr<LoadedMap>> Prepare(const v1::Map& map, Row row,
                                                            Resources& resources);

  explicit LoadedMap(Quota& memory_bytes)
      : changes(memory_bytes), memory_bytes_(memory_bytes), memory_(memory_bytes) {}

  // Pays for the table that these options add to the map, once for all who hold the result. Null if
  // they add none.
  absl::StatusOr<std::shared_ptr<const Lease>> ReserveScanTable(const v1::Options& options);

  std::shared_ptr<const PreparedMap> prepared;
  // Compressed, for a store that loses it.
  Row row;
  MapChanges changes;

 private:
  Quota& memory_bytes_;
  Lease memory_;
  Mutex mutex_;
  std::map<EndPointDensity, std::weak_ptr<const Lease>> scan_tables_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace fleetloc::server
