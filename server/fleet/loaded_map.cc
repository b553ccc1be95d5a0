#include "server/fleet/loaded_map.h"

#include <optional>
#include <utility>

#include "core/base/status_macros.h"
#include "server/fleet/messages.h"

namespace fleetloc::server {

absl::StatusOr<std::shared_ptr<LoadedMap>> LoadedMap::Prepare(const v1::Map& map, Row row,
                                                              Resources& resources) {
  auto loaded = std::make_shared<LoadedMap>(resources.memory_bytes);
  const int64_t row_bytes = row.body.size();
  loaded->row = std::move(row);
  FLEETLOC_RETURN_IF_ERROR(loaded->memory_.Reserve(row_bytes + map.grid().cells().size()));
  MapLayers layers = LayersOf(map);
  FLEETLOC_ASSIGN_OR_RETURN(const size_t peak_bytes, PreparedMap::PeakBytes(layers));
  FLEETLOC_RETURN_IF_ERROR(loaded->memory_.Reserve(row_bytes + peak_bytes));

  absl::StatusOr<std::shared_ptr<const PreparedMap>> prepared;
  resources.lanes.heavy.Run(
      [&] { prepared = PreparedMap::Create(std::move(layers), resources.lanes); });
  FLEETLOC_ASSIGN_OR_RETURN(loaded->prepared, std::move(prepared));
  const int64_t bytes = row_bytes + loaded->prepared->MemoryBytes();
  FLEETLOC_RETURN_IF_ERROR(loaded->memory_.Reserve(bytes));
  loaded->memory_.Settle(bytes);
  return loaded;
}

absl::StatusOr<std::shared_ptr<const Lease>> LoadedMap::ReserveScanTable(
    const v1::Options& options) {
  const std::optional<ScanTable> table = ScanTable::For(options, *prepared);
  if (!table) return nullptr;
  const MutexLock lock(mutex_);
  std::erase_if(scan_tables_, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<const Lease>& entry = scan_tables_[table->density];
  if (std::shared_ptr<const Lease> shared = entry.lock()) return shared;
  FLEETLOC_ASSIGN_OR_RETURN(Lease lease, Lease::Take(memory_bytes_, table->bytes, Need::kExtra));
  auto shared = std::make_shared<const Lease>(std::move(lease));
  entry = shared;
  return shared;
}

}  // namespace fleetloc::server
