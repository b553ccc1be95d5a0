#include "server/fleet/map_catalog.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "proto/digest.h"
#include "server/base/log.h"
#include "server/base/name.h"
#include "server/base/periodic.h"
#include "server/fleet/messages.h"
#include "server/fleet/sealed.h"

namespace fleetloc::server {
namespace {

// Reserved while a grid is prepared; afterwards the real size counts.
constexpr int64_t kPreparedBytesPerCell = 6;

v1::MapInfo InfoOf(const std::string& name, const std::string& digest, const v1::Map& map) {
  v1::MapInfo info;
  info.set_name(name);
  info.set_digest(digest);
  info.set_width(map.grid().width());
  info.set_height(map.grid().height());
  info.set_resolution_m(map.grid().resolution_m());
  const std::string& cells = map.grid().cells();
  info.set_occupied_cells(std::ranges::count(cells, static_cast<char>(Cell::kOccupied)));
  info.set_free_cells(std::ranges::count(cells, static_cast<char>(Cell::kFree)));
  info.set_unknown_cells(cells.size() - info.occupied_cells() - info.free_cells());
  if (map.has_floor_plan()) info.set_polygon_count(1 + map.floor_plan().blocks_size());
  info.set_landmark_count(map.landmarks_size());
  info.set_zone_count(map.zones_size());
  return info;
}

absl::Status NoSuchMap(const std::string& map) {
  return absl::NotFoundError(absl::StrCat(
      Named("map", map), " is not loaded; an operator loads it with `fleetloc map load`"));
}

}  // namespace

MapCatalog::MapCatalog(Resources& resources)
    : resources_(resources), follower_(Repeat(std::chrono::seconds(1), [this] {
        const std::lock_guard lock(changing_);
        FollowStore();
      })) {}

absl::StatusOr<v1::MapInfo> MapCatalog::Load(const MapUpload& upload) {
  FLEETLOC_RETURN_IF_ERROR(upload.CheckComplete());
  std::string content = upload.map().SerializeAsString();
  v1::MapInfo info = InfoOf(upload.name(), Sha256(content), upload.map());
  Write write{.row = {info.name(), NewGeneration(), Seal(info.SerializeAsString()), Seal(content)}};
  std::string().swap(content);

  const std::lock_guard lock(changing_);
  // Read before the check, so that the write fails if another replica comes in between. The same
  // content is written again, which mends a damaged copy.
  FLEETLOC_ASSIGN_OR_RETURN(const Row stored, resources_.store->Get(Table::kMaps, info.name()));
  write.replaces = stored.generation;
  FLEETLOC_RETURN_IF_ERROR(CheckRoomFor(info.name(), info.digest()));
  std::shared_ptr<LoadedMap> loaded = InMemory(info.digest());
  if (!loaded) {
    FLEETLOC_ASSIGN_OR_RETURN(loaded, Prepare(info.digest(), upload.map()));
  }
  FLEETLOC_RETURN_IF_ERROR(resources_.store->Put(Table::kMaps, write));
  named_[info.digest()] = std::move(loaded);
  return info;
}

absl::StatusOr<std::vector<v1::MapInfo>> MapCatalog::List() const {
  FLEETLOC_ASSIGN_OR_RETURN(std::vector<Row> rows, resources_.store->List(Table::kMaps));
  std::ranges::sort(rows, {}, &Row::key);
  std::vector<v1::MapInfo> maps;
  for (const Row& row : rows) {
    // A damaged one is listed by its name alone, and hides no other.
    maps.push_back(Unsealed<v1::MapInfo>("map", row, row.summary).value_or(v1::MapInfo()));
    maps.back().set_name(row.key);
  }
  return maps;
}

absl::StatusOr<v1::MapInfo> MapCatalog::Describe(const std::string& map) const {
  FLEETLOC_RETURN_IF_ERROR(ValidateName("map", map));
  FLEETLOC_ASSIGN_OR_RETURN(const std::vector<v1::MapInfo> maps, List());
  auto found = std::ranges::find(maps, map, &v1::MapInfo::name);
  if (found == maps.end()) found = std::ranges::find(maps, map, &v1::MapInfo::digest);
  if (found == maps.end()) return NoSuchMap(map);
  if (found->digest().empty()) return Damaged("map", map);
  return *found;
}

absl::StatusOr<v1::Map> MapCatalog::Download(const std::string& map) const {
  FLEETLOC_ASSIGN_OR_RETURN(const Row row, ContentRow(map));
  return Unsealed<v1::Map>("map", row, row.body);
}

absl::StatusOr<v1::GetMapChangesResponse> MapCatalog::Changes(const std::string& map) {
  std::shared_ptr<LoadedMap> loaded = InMemory(map);
  if (!loaded) {
    FLEETLOC_ASSIGN_OR_RETURN(const v1::MapInfo info, Describe(map));
    FLEETLOC_ASSIGN_OR_RETURN(loaded, Open(info.digest()));
  }
  return loaded->changes.Report();
}

absl::StatusOr<std::shared_ptr<LoadedMap>> MapCatalog::Open(const std::string& digest) {
  if (std::shared_ptr<LoadedMap> loaded = InMemory(digest)) return loaded;
  const std::lock_guard lock(changing_);
  FLEETLOC_ASSIGN_OR_RETURN(std::shared_ptr<LoadedMap> loaded, OpenFromStore(digest));
  if (named_.contains(digest)) named_[digest] = loaded;
  return loaded;
}

absl::Status MapCatalog::Delete(const std::string& name, std::set<std::string> digests_in_use) {
  FLEETLOC_RETURN_IF_ERROR(ValidateName("map", name));
  Store& store = *resources_.store;
  const std::lock_guard lock(changing_);
  FLEETLOC_ASSIGN_OR_RETURN(Row row, store.Get(Table::kMaps, name));
  if (row.generation == kNoRow) return NoSuchMap(name);
  const std::string digest =
      Unsealed<v1::MapInfo>("map", row, row.summary).value_or(v1::MapInfo()).digest();
  named_.erase(digest);
  // A reset under way holds the map, though its session is not yet in the store.
  if (InMemory(digest)) digests_in_use.insert(digest);

  FLEETLOC_ASSIGN_OR_RETURN(const std::vector<Row> retired, store.List(Table::kRetiredMaps));
  for (const Row& old : retired) {
    if (digests_in_use.erase(old.key) > 0) continue;
    FLEETLOC_RETURN_IF_ERROR(store.Delete(Table::kRetiredMaps, old.key).status());
  }
  if (digests_in_use.contains(digest)) {
    row.key = digest;
    FLEETLOC_RETURN_IF_ERROR(store.Put(Table::kRetiredMaps, {std::move(row)}));
  }
  return store.Delete(Table::kMaps, name).status();
}

std::shared_ptr<LoadedMap> MapCatalog::InMemory(const std::string& digest) const {
  const std::lock_guard lock(in_memory_mutex_);
  const auto found = in_memory_.find(digest);
  return found == in_memory_.end() ? nullptr : found->second.lock();
}

absl::StatusOr<Row> MapCatalog::ContentRow(const std::string& map) const {
  const absl::StatusOr<v1::MapInfo> info = Describe(map);
  if (info.ok()) {
    FLEETLOC_ASSIGN_OR_RETURN(Row row, resources_.store->Get(Table::kMaps, info->name()));
    // Another replica may have given the name to other content meanwhile.
    const auto stored = Unsealed<v1::MapInfo>("map", row, row.summary);
    if (stored.ok() && stored->digest() == info->digest()) return row;
  } else if (!absl::IsNotFound(info.status())) {
    return info.status();
  }
  FLEETLOC_ASSIGN_OR_RETURN(Row row, resources_.store->Get(Table::kRetiredMaps, map));
  if (row.generation == kNoRow) return NoSuchMap(map);
  return row;
}

absl::StatusOr<std::shared_ptr<LoadedMap>> MapCatalog::OpenFromStore(const std::string& digest) {
  if (std::shared_ptr<LoadedMap> loaded = InMemory(digest)) return loaded;
  FLEETLOC_ASSIGN_OR_RETURN(const v1::Map map, Download(digest));
  return Prepare(digest, map);
}

absl::StatusOr<std::shared_ptr<LoadedMap>> MapCatalog::Prepare(const std::string& digest,
                                                               const v1::Map& map) {
  auto loaded = std::make_shared<LoadedMap>(resources_.memory_bytes);
  FLEETLOC_RETURN_IF_ERROR(loaded->memory.Reserve(kPreparedBytesPerCell * CellCount(map.grid())));
  absl::StatusOr<std::shared_ptr<const PreparedMap>> prepared;
  resources_.lanes.heavy.Run(
      [&] { prepared = PreparedMap::Create(LayersOf(map), resources_.lanes); });
  FLEETLOC_ASSIGN_OR_RETURN(loaded->prepared, std::move(prepared));
  FLEETLOC_RETURN_IF_ERROR(loaded->memory.Reserve(loaded->prepared->MemoryBytes()));
  loaded->memory.Settle(loaded->prepared->MemoryBytes());

  const std::lock_guard lock(in_memory_mutex_);
  std::erase_if(in_memory_, [](const auto& entry) { return entry.second.expired(); });
  in_memory_[digest] = loaded;
  return loaded;
}

absl::Status MapCatalog::CheckRoomFor(const std::string& name, const std::string& digest) const {
  FLEETLOC_ASSIGN_OR_RETURN(const std::vector<v1::MapInfo> maps, List());
  const auto same_name = std::ranges::find(maps, name, &v1::MapInfo::name);
  if (same_name == maps.end()) {
    if (std::ssize(maps) < resources_.settings.max_maps) return absl::OkStatus();
    return absl::ResourceExhaustedError(AtLimit(resources_.settings.max_maps, "maps"));
  }
  if (same_name->digest() == digest || same_name->digest().empty()) return absl::OkStatus();
  return absl::AlreadyExistsError(absl::StrCat(
      Named("map", name), " exists with other content; delete it first, or use another name"));
}

void MapCatalog::FollowStore() {
  const absl::StatusOr<std::vector<v1::MapInfo>> maps = List();
  if (!maps.ok()) return;
  std::erase_if(named_, [&](const auto& entry) {
    return std::ranges::find(*maps, entry.first, &v1::MapInfo::digest) == maps->end();
  });
  // Sessions with other scan options add tables to a map.
  for (const auto& [digest, loaded] : named_) {
    if (loaded) loaded->memory.Settle(loaded->prepared->MemoryBytes());
  }
  // The rest is left to the next round, so that a robot's map need not wait for all the others.
  const auto enough = std::chrono::steady_clock::now() + std::chrono::milliseconds(100);
  for (const v1::MapInfo& info : *maps) {
    if (std::chrono::steady_clock::now() > enough) return;
    const auto [entry, is_new] = named_.try_emplace(info.digest());
    if (!is_new) continue;
    const absl::StatusOr<std::shared_ptr<LoadedMap>> loaded =
        info.digest().empty() ? Damaged("map", info.name()) : OpenFromStore(info.digest());
    if (loaded.ok()) {
      entry->second = *loaded;
    } else {
      Log(LogLevel::kError, "cannot prepare a stored map",
          {{"map", info.name()}, {"error", loaded.status().message()}});
    }
  }
}

}  // namespace fleetloc::server
