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
#include "server/fleet/sealed.h"

namespace fleetloc::server {
namespace {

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

absl::StatusOr<v1::Map> ContentOf(const Row& row, Lease& memory) {
  // Its bytes and their message.
  const int64_t bytes = UnsealedSize(row.body);
  FLEETLOC_RETURN_IF_ERROR(memory.Reserve(2 * bytes));
  absl::StatusOr<v1::Map> map = Unsealed<v1::Map>("map", row, row.body);
  memory.Settle(bytes);
  return map;
}

// Writes `row` under `key`, unless that has one.
absl::Status Rewrite(Store& store, Table table, const std::string& key, Row row) {
  row.key = key;
  row.generation = NewGeneration();
  const Write write{std::move(row)};
  return store.Commit(table, {&write, 1}, Durability::kSurvivesPowerCut).status();
}

absl::Status NoSuchMap(const std::string& map) {
  return absl::NotFoundError(absl::StrCat(
      Named("map", map), " is not loaded; an operator loads it with `fleetloc map load`"));
}

}  // namespace

MapCatalog::MapCatalog(Resources& resources)
    : resources_(resources),
      follower_(Repeat(std::chrono::seconds(1), [this] { FollowStore(); })) {}

absl::StatusOr<v1::MapInfo> MapCatalog::Load(const MapUpload& upload) {
  FLEETLOC_RETURN_IF_ERROR(upload.CheckComplete());
  std::string content = upload.map().SerializeAsString();
  v1::MapInfo info = InfoOf(upload.name(), Sha256(content), upload.map());
  Write write{.row = {info.name(), NewGeneration(), Seal(info.SerializeAsString()), Seal(content)}};
  std::string().swap(content);

  const MutexLock lock(changing_);
  // Read before the check, so that the write fails if another replica comes in between. The same
  // content is written again, which mends a damaged copy.
  FLEETLOC_ASSIGN_OR_RETURN(const Row stored, resources_.store->Get(Table::kMaps, info.name()));
  write.replaces = stored.generation;
  FLEETLOC_RETURN_IF_ERROR(CheckRoomFor(info.name(), info.digest()));
  std::shared_ptr<LoadedMap> loaded = InMemory(info.digest());
  if (!loaded) {
    FLEETLOC_ASSIGN_OR_RETURN(loaded, Prepare(info.digest(), upload.map(), write.row));
  }
  FLEETLOC_RETURN_IF_ERROR(resources_.store->Put(Table::kMaps, write));
  SetName(info, std::move(loaded));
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

absl::StatusOr<v1::Map> MapCatalog::Download(const std::string& map, Lease& memory) const {
  FLEETLOC_ASSIGN_OR_RETURN(const Row row, ContentRow(map));
  return ContentOf(row, memory);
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
  const MutexLock lock(changing_);
  FLEETLOC_ASSIGN_OR_RETURN(std::shared_ptr<LoadedMap> loaded, OpenFromStore(digest));
  for (const auto& [name, known] : Names()) {
    if (known.info.digest() == digest) SetName(known.info, loaded);
  }
  return loaded;
}

absl::Status MapCatalog::Delete(const std::string& name,
                                const std::set<std::string>& digests_in_use) {
  FLEETLOC_RETURN_IF_ERROR(ValidateName("map", name));
  Store& store = *resources_.store;
  const MutexLock lock(changing_);
  FLEETLOC_ASSIGN_OR_RETURN(Row row, store.Get(Table::kMaps, name));
  if (!row.exists()) return NoSuchMap(name);
  const Write tombstone{{name, NewGeneration()}, row.generation};
  const std::string digest =
      Unsealed<v1::MapInfo>("map", row, row.summary).value_or(v1::MapInfo()).digest();
  DropName(name);
  // A reset under way holds the map, though its session is not yet in the store.
  if (digests_in_use.contains(digest) || InMemory(digest)) {
    FLEETLOC_RETURN_IF_ERROR(Rewrite(store, Table::kRetiredMaps, digest, std::move(row)));
  }
  return store.Put(Table::kMaps, tombstone);
}

absl::Status MapCatalog::EraseUnused(DigestsInUse digests_in_use) {
  Store& store = *resources_.store;
  FLEETLOC_ASSIGN_OR_RETURN(std::vector<Row> retired, store.List(Table::kRetiredMaps));
  std::set<std::string> named;
  for (const auto& [name, known] : Names()) named.insert(known.info.digest());
  // What else holds a map in memory is a session, or a reset that is about to store one.
  std::erase_if(retired,
                [&](const Row& row) { return !named.contains(row.key) && InMemory(row.key); });
  if (retired.empty()) return absl::OkStatus();
  FLEETLOC_ASSIGN_OR_RETURN(const std::set<std::string> in_use, digests_in_use());
  for (const Row& row : retired) {
    if (in_use.contains(row.key)) continue;
    FLEETLOC_RETURN_IF_ERROR(store.Erase(Table::kRetiredMaps, row.key));
  }
  return absl::OkStatus();
}

absl::Status MapCatalog::MendStore() {
  Store& store = *resources_.store;
  FLEETLOC_ASSIGN_OR_RETURN(const std::vector<v1::MapInfo> maps, List());
  FLEETLOC_ASSIGN_OR_RETURN(const std::vector<Row> retired, store.List(Table::kRetiredMaps));
  std::set<std::string> stored_names;
  std::set<std::string> kept_digests;
  for (const v1::MapInfo& info : maps) {
    stored_names.insert(info.name());
    kept_digests.insert(info.digest());
  }
  for (const Row& row : retired) kept_digests.insert(row.key);

  for (const auto& [name, known] : Names()) {
    kept_digests.insert(known.info.digest());
    if (!known.loaded || stored_names.contains(name)) continue;
    FLEETLOC_ASSIGN_OR_RETURN(const Row row, store.Get(Table::kMaps, name));
    if (row.generation != kNoRow) continue;
    Log(LogLevel::kError, "the store has lost a map; writing it back", {{"map", name}});
    const Row lost{.summary = Seal(known.info.SerializeAsString()), .body = known.loaded->row.body};
    FLEETLOC_RETURN_IF_ERROR(Rewrite(store, Table::kMaps, name, lost));
  }
  for (const auto& [digest, loaded] : AllInMemory()) {
    if (kept_digests.contains(digest)) continue;
    FLEETLOC_RETURN_IF_ERROR(Rewrite(store, Table::kRetiredMaps, digest, loaded->row));
  }
  return absl::OkStatus();
}

std::map<std::string, MapCatalog::Name> MapCatalog::Names() const {
  const MutexLock lock(mutex_);
  return names_;
}

void MapCatalog::SetName(const v1::MapInfo& info, std::shared_ptr<LoadedMap> loaded) {
  const MutexLock lock(mutex_);
  names_[info.name()] = {info, std::move(loaded)};
}

void MapCatalog::DropName(const std::string& name) {
  const MutexLock lock(mutex_);
  names_.erase(name);
}

std::map<std::string, std::shared_ptr<LoadedMap>> MapCatalog::AllInMemory() const {
  std::map<std::string, std::shared_ptr<LoadedMap>> all;
  const MutexLock lock(mutex_);
  for (const auto& [digest, weak] : in_memory_) {
    if (std::shared_ptr<LoadedMap> loaded = weak.lock()) all[digest] = std::move(loaded);
  }
  return all;
}

std::shared_ptr<LoadedMap> MapCatalog::InMemory(const std::string& digest) const {
  const MutexLock lock(mutex_);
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
  if (!row.exists()) return NoSuchMap(map);
  return row;
}

absl::StatusOr<std::shared_ptr<LoadedMap>> MapCatalog::OpenFromStore(const std::string& digest) {
  if (std::shared_ptr<LoadedMap> loaded = InMemory(digest)) return loaded;
  FLEETLOC_ASSIGN_OR_RETURN(Row row, ContentRow(digest));
  Lease memory(resources_.memory_bytes);
  FLEETLOC_ASSIGN_OR_RETURN(const v1::Map map, ContentOf(row, memory));
  return Prepare(digest, map, std::move(row));
}

absl::StatusOr<std::shared_ptr<LoadedMap>> MapCatalog::Prepare(const std::string& digest,
                                                               const v1::Map& map, Row row) {
  FLEETLOC_ASSIGN_OR_RETURN(std::shared_ptr<LoadedMap> loaded,
                            LoadedMap::Prepare(map, std::move(row), resources_));
  const MutexLock lock(mutex_);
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
  const MutexLock lock(changing_);
  if (resources_.store->shared() && !MendStore().ok()) return;
  const absl::StatusOr<std::vector<v1::MapInfo>> maps = List();
  if (!maps.ok()) return;
  std::map<std::string, Name> names = Names();
  for (const auto& [name, known] : names) {
    const auto stored = std::ranges::find(*maps, name, &v1::MapInfo::name);
    if (stored != maps->end() && stored->digest() == known.info.digest()) continue;
    // Without a tombstone, the store has only just lost it.
    const absl::StatusOr<Row> row = resources_.store->Get(Table::kMaps, name);
    if (row.ok() && row->generation != kNoRow) DropName(name);
  }
  names = Names();
  // The rest is left to the next round, so that a robot's map need not wait for all the others.
  const auto enough = std::chrono::steady_clock::now() + std::chrono::milliseconds(100);
  for (const v1::MapInfo& info : *maps) {
    if (std::chrono::steady_clock::now() > enough) return;
    if (names.contains(info.name())) continue;
    const absl::StatusOr<std::shared_ptr<LoadedMap>> loaded =
        info.digest().empty() ? Damaged("map", info.name()) : OpenFromStore(info.digest());
    SetName(info, loaded.value_or(nullptr));
    if (loaded.ok()) continue;
    Log(LogLevel::kError, "cannot prepare a stored map",
        {{"map", info.name()}, {"error", loaded.status().message()}});
  }
}

}  // namespace fleetloc::server
