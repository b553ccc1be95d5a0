#include "server/fleet/loaded_map.h"

#include <optional>
#include <utility>

#include "core/base/status_macros.h"
#include "fleetloc/v1/options.pb.h"
#include "server/fleet/messages.h"

namespace fleetloc::server {

absl::StatusOr<std::shared_ptr<LoadedMap>> LoadedMap::Prepare(const std::string& digest,
                                                              const v1::Map& map, Row row,
                                                              Resources& resources) {
  auto loaded = std::make_shared<LoadedMap>(resources);
  loaded->digest = digest;
  const int64_t row_bytes = row.body.size();
  loaded->row = std::move(row);
  FLEETLOC_RETURN_IF_ERROR(loaded->memory_.Reserve(row_bytes + map.grid().cells().size() +
                                                   map.grid().movability().size()));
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

absl::StatusOr<std::shared_ptr<LoadedMap::TableShare>> LoadedMap::ReserveScanTable(
    const v1::Options& options) {
  const std::optional<ScanTable> table = ScanTable::For(options, *prepared);
  if (!table) return nullptr;
  const MutexLock lock(mutex_);
  std::erase_if(scan_tables_, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<TableShare>& entry = scan_tables_[table->density];
  if (std::shared_ptr<TableShare> share = entry.lock()) return share;
  auto share = std::make_shared<TableShare>();
  FLEETLOC_ASSIGN_OR_RETURN(share->memory,
                            Lease::Take(resources_.memory_bytes, table->bytes, Need::kExtra));
  entry = share;
  return share;
}

absl::StatusOr<LoadedMap::BuiltTable> LoadedMap::BuildScanTable(const v1::Options& options) {
  FLEETLOC_ASSIGN_OR_RETURN(const std::shared_ptr<TableShare> share, ReserveScanTable(options));
  if (!share) return BuiltTable();
  // The first localizer with these scan options builds the table.
  v1::Options scan_only;
  *scan_only.mutable_scan() = options.scan();
  absl::StatusOr<Localizer> user;
  resources_.lanes.heavy.Run([&] {
    user = Localizer::Create(prepared, scan_only, /*seed=*/1, Anywhere{}, resources_.lanes);
  });
  FLEETLOC_RETURN_IF_ERROR(user.status());
  share->built = true;
  return BuiltTable{share, *std::move(user)};
}

bool LoadedMap::IsReadyFor(const v1::Options& options) const {
  const std::optional<ScanTable> table = ScanTable::For(options, *prepared);
  if (!table) return true;
  const MutexLock lock(mutex_);
  const auto entry = scan_tables_.find(table->density);
  const auto share = entry == scan_tables_.end() ? nullptr : entry->second.lock();
  return share && share->built;
}

}  // namespace fleetloc::server
