#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "core/localizer/footprint.h"
#include "core/localizer/localizer.h"
#include "core/localizer/prepared_map.h"
#include "fleetloc/v1/map.pb.h"
#include "server/base/mutex.h"
#include "server/fleet/resources.h"

namespace fleetloc::server {

// A map's content in memory, shared by its sessions and by all its names. Thread-safe.
class LoadedMap {
 public:
  // Pays for the table that some options add to the map, once for all who hold it.
  struct TableShare {
    Lease memory;
    std::atomic<bool> built = false;
  };

  // Keeps such a table in memory until a session has taken it over.
  struct BuiltTable {
    std::shared_ptr<const TableShare> share;
    std::optional<Localizer> user;
  };

  // `row` is as the store has it. Blocks, and returns ResourceExhausted before it takes more memory
  // than there is.
  static absl::StatusOr<std::shared_ptr<LoadedMap>> Prepare(const std::string& digest,
                                                            const v1::Map& map, Row row,
                                                            Resources& resources);

  explicit LoadedMap(Resources& resources)
      : resources_(resources), memory_(resources.memory_bytes) {}

  // Null if the options add no table.
  absl::StatusOr<std::shared_ptr<TableShare>> ReserveScanTable(const v1::Options& options);
  // Blocks.
  absl::StatusOr<BuiltTable> BuildScanTable(const v1::Options& options);
  // Whether a localizer with these options can move here without waiting for a table.
  bool IsReadyFor(const v1::Options& options) const;

  std::string digest;
  std::shared_ptr<const PreparedMap> prepared;
  // Compressed, for a store that loses it.
  Row row;

 private:
  Resources& resources_;
  Lease memory_;
  mutable Mutex mutex_;
  std::map<EndPointDensity, std::weak_ptr<TableShare>> scan_tables_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace fleetloc::server
