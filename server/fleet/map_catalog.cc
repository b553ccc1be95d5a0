#include "server/fleet/map_catalog.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "core/base/status_macros.h"
#include "proto/digest.h"
#include "server/base/log.h"
#include "server/base/name.h"
#include "server/base/periodic.h"
#include "server/fleet/messages.h"
#include "server/fleet/sealed.h"

namespace fleetloc::server {
namespace {

struct SealedContent {
  std::string digest;
  std::string bytes;
};

SealedContent SealContent(const v1::Map& map) {
  const std::string bytes = map.SerializeAsString();
  return {Sha256(bytes), Seal(bytes)};
}

NamedMap WithVersion(NamedMap named, const v1::Map& map, const std::string& digest,
                     v1::MapVersion version, int kept_versions) {
  version.set_version(named.info.version() + 1);
  version.set_digest(digest);
  *version.mutable_time() = TimestampOf(absl::Now());
  named.info = InfoOf(named.name(), digest, map);
  named.info.set_version(version.version());
  auto& versions = *named.history.mutable_versions();
  versions.Add(std::move(version));
  if (versions.size() > kept_versions) versions.DeleteSubrange(0, versions.size() - kept_versions);
  return named;
}

// Writes `row` under `key`, unless that has one of another generation than `replaces`.
absl::Status Rewrite(Store& store, Table table, const std::string& key, Row row,
                     Generation replaces = kNoRow) {
  row.key = key;
  row.generation = NewGeneration();
  const Write write{std::move(row), replaces};
  return store.Commit(table, {&write, 1}, Durability::kSurvivesPowerCut).status();
}

}  // namespace

MapCatalog::MapCatalog(Resources& resources)
    : resources_(resources),
      shelf_(*resources.store),
      follower_(Repeat(std::chrono::seconds(1), [this] { FollowStore(); })) {}

absl::StatusOr<NamedMap> MapCatalog::Load(const std::string& name, const v1::Map& map,
                                          v1::MapVersion version) {
  SealedContent content = SealContent(map);
  const MutexLock lock(changing_);
  // Read before the checks, so that the write fails if another replica comes in between.
  FLEETLOC_ASSIGN_OR_RETURN(const Row stored, resources_.store->Get(Table::kMaps, name));
  if (!stored.exists()) FLEETLOC_RETURN_IF_ERROR(CheckRoomForName());
  NamedMap next = NamedMap::Of(stored);
  if (next.damaged()) {
    next.history.set_lineage(absl::StrCat(NewGeneration()));
    next = WithVersion(std::move(next), map, content.digest, std::move(version), 1);
  } else if (next.info.digest() != content.digest) {
    return absl::AlreadyExistsError(
        absl::StrCat(Named("map", name),
                     " exists with other content; load this as a new version of it, delete it "
                     "first, or use another name"));
  }
  // The same content is written again, which mends a damaged copy.
  FLEETLOC_RETURN_IF_ERROR(Switch(stored, next, map, std::move(content.bytes)));
  return next;
}

absl::StatusOr<NamedMap> MapCatalog::AddVersion(const NamedMap& base, const v1::Map& map,
                                                v1::MapVersion version) {
  SealedContent content = SealContent(map);
  const MutexLock lock(changing_);
  FLEETLOC_ASSIGN_OR_RETURN(const Row stored, resources_.store->Get(Table::kMaps, base.name()));
  NamedMap next = NamedMap::Of(stored);
  if (next.lineage() != base.lineage() || next.info.version() != base.info.version()) {
    return absl::AbortedError(absl::StrCat("another call has changed ", Named("map", base.name()),
                                           " since version ", base.info.version()));
  }
  if (content.digest != base.info.digest()) {
    next = WithVersion(std::move(next), map, content.digest, std::move(version),
                       resources_.settings.kept_map_versions);
  }
  FLEETLOC_RETURN_IF_ERROR(Switch(stored, next, map, std::move(content.bytes)));
  return next;
}

absl::Status MapCatalog::Switch(const Row& stored, const NamedMap& next, const v1::Map& map,
                                std::string sealed_map) {
  Store& store = *resources_.store;
  const Write write{{next.name(), NewGeneration(), next.Sealed(), std::move(sealed_map)},
                    stored.generation};
  FLEETLOC_ASSIGN_OR_RETURN(std::shared_ptr<LoadedMap> loaded,
                            Prepare(next.info.digest(), map, write.row));
  const NamedMap last = NamedMap::Of(stored);
  if (!last.damaged() && last.info.digest() != next.info.digest()) {
    // First, so that the history never names what the store lacks. A copy that is there already is
    // replaced, which keeps a sweep that has just chosen it from erasing it.
    FLEETLOC_ASSIGN_OR_RETURN(const Row copy, store.Get(Table::kRetiredMaps, last.info.digest()));
    FLEETLOC_RETURN_IF_ERROR(
        Rewrite(store, Table::kRetiredMaps, copy.key, stored, copy.generation));
  }
  FLEETLOC_RETURN_IF_ERROR(store.Put(Table::kMaps, write));
  SetName(next, std::move(loaded));
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<LoadedMap>> MapCatalog::Open(const std::string& digest) {
  if (std::shared_ptr<LoadedMap> loaded = InMemory(digest)) return loaded;
  const MutexLock lock(changing_);
  return OpenFromStore(digest);
}

absl::StatusOr<std::shared_ptr<LoadedMap>> MapCatalog::Open(const NamedMap& map) {
  const std::optional<PresentMap> present = Present(map.name(), map.lineage());
  if (present && present->loaded->digest == map.info.digest()) return present->loaded;
  const MutexLock lock(changing_);
  FLEETLOC_ASSIGN_OR_RETURN(std::shared_ptr<LoadedMap> loaded, OpenFromStore(map.info.digest()));
  // The wait for the lock may have outlasted that version.
  const absl::StatusOr<NamedMap> now = shelf_.FindName(map.name());
  if (now.ok() && now->info.digest() == loaded->digest) SetName(*now, loaded);
  return loaded;
}

std::optional<PresentMap> MapCatalog::Present(const std::string& name,
                                              const std::string& lineage) const {
  const MutexLock lock(mutex_);
  const auto found = names_.find(name);
  if (found == names_.end()) return std::nullopt;
  const auto& [map, loaded] = found->second;
  if (!loaded || map.lineage() != lineage) return std::nullopt;
  return PresentMap{loaded, TimeOf(map.present().time())};
}

absl::Status MapCatalog::Delete(const std::string& name,
                                const std::set<std::string>& digests_in_use) {
  FLEETLOC_RETURN_IF_ERROR(ValidateName("map", name));
  Store& store = *resources_.store;
  const MutexLock lock(changing_);
  FLEETLOC_ASSIGN_OR_RETURN(Row row, store.Get(Table::kMaps, name));
  if (!row.exists()) return NoSuchMap(name);
  const Write tombstone{{name, NewGeneration()}, row.generation};
  const std::string digest = NamedMap::Of(row).info.digest();
  DropName(name);
  next_attempts_.erase(name);
  // A reset under way holds the map, though its session is not yet in the store.
  if (digests_in_use.contains(digest) || InMemory(digest)) {
    FLEETLOC_RETURN_IF_ERROR(Rewrite(store, Table::kRetiredMaps, digest, std::move(row)));
  }
  return store.Put(Table::kMaps, tombstone);
}

absl::Status MapCatalog::EraseUnused(DigestsInUse digests_in_use) {
  Store& store = *resources_.store;
  FLEETLOC_ASSIGN_OR_RETURN(std::vector<Row> retired, store.List(Table::kRetiredMaps));
  if (retired.empty()) return absl::OkStatus();
  FLEETLOC_ASSIGN_OR_RETURN(const std::vector<NamedMap> names, shelf_.Names());
  std::set<std::string> in_histories;
  std::set<std::string> present;
  for (const NamedMap& map : names) {
    for (const v1::MapVersion& version : map.history.versions()) {
      if (version.version() != map.info.version()) in_histories.insert(version.digest());
    }
    present.insert(map.info.digest());
  }
  std::erase_if(retired, [&](const Row& row) {
    if (in_histories.contains(row.key)) return true;
    // The name that it was copied from may be about to get a new version.
    const NamedMap copied = NamedMap::Of(row);
    const auto source = std::ranges::find(names, copied.name(), &NamedMap::name);
    if (source != names.end() && source->lineage() == copied.lineage() &&
        source->info.digest() == row.key) {
      return true;
    }
    // What else holds a map in memory is a session, or a reset that is about to store one.
    return !present.contains(row.key) && InMemory(row.key);
  });
  if (retired.empty()) return absl::OkStatus();
  FLEETLOC_ASSIGN_OR_RETURN(const std::set<std::string> in_use, digests_in_use());
  for (const Row& row : retired) {
    if (!in_use.contains(row.key)) FLEETLOC_RETURN_IF_ERROR(store.Erase(Table::kRetiredMaps, row));
  }
  return absl::OkStatus();
}

absl::Status MapCatalog::MendStore() {
  Store& store = *resources_.store;
  FLEETLOC_ASSIGN_OR_RETURN(const std::vector<NamedMap> maps, shelf_.Names());
  FLEETLOC_ASSIGN_OR_RETURN(const std::vector<Row> retired, store.List(Table::kRetiredMaps));
  std::set<std::string> stored_names;
  std::set<std::string> kept_digests;
  for (const NamedMap& map : maps) {
    stored_names.insert(map.name());
    kept_digests.insert(map.info.digest());
  }
  for (const Row& row : retired) kept_digests.insert(row.key);

  for (const auto& [name, known] : Names()) {
    kept_digests.insert(known.map.info.digest());
    if (!known.loaded || stored_names.contains(name)) continue;
    FLEETLOC_ASSIGN_OR_RETURN(const Row row, store.Get(Table::kMaps, name));
    if (row.generation != kNoRow) continue;
    Log(LogLevel::kError, "the store has lost a map; writing it back", {{"map", name}});
    const Row lost{.summary = known.map.Sealed(), .body = known.loaded->row.body};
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

void MapCatalog::SetName(const NamedMap& map, std::shared_ptr<LoadedMap> loaded) {
  // Declared first, so that the earlier version is freed outside the lock.
  Name other{map, std::move(loaded)};
  const MutexLock lock(mutex_);
  std::swap(names_[map.name()], other);
  ++change_count_;
  resources_.sessions_may_lag = true;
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

absl::StatusOr<std::shared_ptr<LoadedMap>> MapCatalog::OpenFromStore(const std::string& digest) {
  if (std::shared_ptr<LoadedMap> loaded = InMemory(digest)) return loaded;
  FLEETLOC_ASSIGN_OR_RETURN(const Row row, shelf_.ContentRow(digest));
  Lease memory(resources_.memory_bytes);
  FLEETLOC_ASSIGN_OR_RETURN(const v1::Map map, ContentOf(row, memory));
  return Prepare(digest, map, row);
}

absl::StatusOr<std::shared_ptr<LoadedMap>> MapCatalog::Prepare(const std::string& digest,
                                                               const v1::Map& map, const Row& row) {
  if (std::shared_ptr<LoadedMap> loaded = InMemory(digest)) return loaded;
  FLEETLOC_ASSIGN_OR_RETURN(std::shared_ptr<LoadedMap> loaded,
                            LoadedMap::Prepare(digest, map, row, resources_));
  const MutexLock lock(mutex_);
  std::erase_if(in_memory_, [](const auto& entry) { return entry.second.expired(); });
  in_memory_[digest] = loaded;
  return loaded;
}

absl::Status MapCatalog::CheckRoomForName() const {
  FLEETLOC_ASSIGN_OR_RETURN(const std::vector<Row> names, resources_.store->List(Table::kMaps));
  if (std::ssize(names) < resources_.settings.max_maps) return absl::OkStatus();
  return absl::ResourceExhaustedError(AtLimit(resources_.settings.max_maps, "maps"));
}

void MapCatalog::FollowStore() {
  const MutexLock lock(changing_);
  if (resources_.store->shared() && !MendStore().ok()) return;
  const absl::StatusOr<std::vector<NamedMap>> maps = shelf_.Names();
  if (!maps.ok()) return;
  std::map<std::string, Name> names = Names();
  for (const auto& [name, known] : names) {
    const auto stored = std::ranges::find(*maps, name, &NamedMap::name);
    if (stored != maps->end() && stored->lineage() == known.map.lineage()) continue;
    // Without a tombstone, the store has only just lost it.
    const absl::StatusOr<Row> row = resources_.store->Get(Table::kMaps, name);
    if (row.ok() && row->generation != kNoRow) DropName(name);
  }
  names = Names();
  // The rest is left to the next round, so that a robot's map need not wait for all the others.
  const auto enough = Clock::now() + std::chrono::milliseconds(100);
  for (const NamedMap& stored : *maps) {
    if (Clock::now() > enough) return;
    const auto known = names.find(stored.name());
    Follow(stored, known == names.end() ? nullptr : &known->second);
  }
}

void MapCatalog::Follow(const NamedMap& stored, const Name* known) {
  constexpr std::chrono::seconds kPauseAfterFailure(10);
  const std::string& digest = stored.info.digest();
  if (known && known->map.info.version() == stored.info.version() &&
      known->map.info.digest() == digest) {
    return;
  }
  const auto next_attempt = next_attempts_.find(stored.name());
  if (next_attempt != next_attempts_.end() && Clock::now() < next_attempt->second) return;
  next_attempts_.erase(stored.name());

  const absl::StatusOr<std::shared_ptr<LoadedMap>> loaded =
      stored.damaged() ? Damaged("map", stored.name()) : OpenFromStore(digest);
  if (loaded.ok()) return SetName(stored, *loaded);
  Log(LogLevel::kError, "cannot prepare a stored map",
      {{"map", stored.name()}, {"error", loaded.status().message()}});
  if (known && known->loaded) {
    // Its robots go on with the version that they have.
    next_attempts_[stored.name()] = Clock::now() + kPauseAfterFailure;
  } else {
    SetName(stored, nullptr);
  }
}

}  // namespace fleetloc::server
