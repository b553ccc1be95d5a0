#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "fleetloc/v1/map.pb.h"
#include "server/base/mutex.h"
#include "server/fleet/loaded_map.h"
#include "server/fleet/map_shelf.h"
#include "server/fleet/resources.h"

namespace fleetloc::server {

// The version of a name that this server has prepared.
struct PresentMap {
  std::shared_ptr<LoadedMap> loaded;
  // When it was made.
  absl::Time since;
};

// The maps. The store says which names exist and at which version; that content is kept prepared,
// so that neither a reset nor an update waits for it.
//
// Thread-safe; every call but Present and change_count may block.
class MapCatalog {
 public:
  explicit MapCatalog(Resources& resources);

  const MapShelf& shelf() const { return shelf_; }

  // These two have the map in the store for good when they return. `version` brings its cause and
  // what else only the caller knows. AddVersion returns Aborted if the name is no longer as in
  // `base`, and adds nothing if the name has that content.
  absl::StatusOr<NamedMap> Load(const std::string& name, const v1::Map& map,
                                v1::MapVersion version);
  absl::StatusOr<NamedMap> AddVersion(const NamedMap& base, const v1::Map& map,
                                      v1::MapVersion version);

  // Also finds earlier versions, and a deleted map that is still in use.
  absl::StatusOr<std::shared_ptr<LoadedMap>> Open(const std::string& digest);
  // The same for the present version of a name as it was just read. From then on, this server has
  // the name at that version or a later one.
  absl::StatusOr<std::shared_ptr<LoadedMap>> Open(const NamedMap& map);

  // Empty if the name was deleted, or is not prepared here.
  std::optional<PresentMap> Present(const std::string& name, const std::string& lineage) const;
  // Rises whenever Present may have a new answer.
  uint64_t change_count() const { return change_count_; }

  // The content stays in the store, without a name, if `digests_in_use` has it.
  absl::Status Delete(const std::string& name, const std::set<std::string>& digests_in_use);
  // Erases the retired contents that are in no history and not in use any more. Asks which are only
  // if there are any.
  using DigestsInUse = absl::FunctionRef<absl::StatusOr<std::set<std::string>>()>;
  absl::Status EraseUnused(DigestsInUse digests_in_use);

  // Writes the maps that are in memory back to a store that has lost them.
  absl::Status MendStore();

 private:
  using Clock = std::chrono::steady_clock;

  struct Name {
    NamedMap map;
    // Null if it could not be prepared.
    std::shared_ptr<LoadedMap> loaded;
  };

  std::shared_ptr<LoadedMap> InMemory(const std::string& digest) const;
  std::map<std::string, std::shared_ptr<LoadedMap>> AllInMemory() const;
  std::map<std::string, Name> Names() const;
  void SetName(const NamedMap& map, std::shared_ptr<LoadedMap> loaded);
  void DropName(const std::string& name);

  absl::StatusOr<std::shared_ptr<LoadedMap>> OpenFromStore(const std::string& digest)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(changing_);
  absl::StatusOr<std::shared_ptr<LoadedMap>> Prepare(const std::string& digest, const v1::Map& map,
                                                     const Row& row)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(changing_);
  // Writes `next`, whose present content is `map`, in place of `stored`.
  absl::Status Switch(const Row& stored, const NamedMap& next, const v1::Map& map,
                      std::string sealed_map) ABSL_EXCLUSIVE_LOCKS_REQUIRED(changing_);
  absl::Status CheckRoomForName() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(changing_);
  void FollowStore();
  void Follow(const NamedMap& stored, const Name* known) ABSL_EXCLUSIVE_LOCKS_REQUIRED(changing_);

  Resources& resources_;
  const MapShelf shelf_;
  std::atomic<uint64_t> change_count_ = 1;
  // Held for slow work, one map at a time.
  Mutex changing_ ABSL_ACQUIRED_BEFORE(mutex_);
  // By name, for versions that could not be prepared.
  std::map<std::string, Clock::time_point> next_attempts_ ABSL_GUARDED_BY(changing_);
  mutable Mutex mutex_;
  std::map<std::string, Name> names_ ABSL_GUARDED_BY(mutex_);
  // By digest.
  std::map<std::string, std::weak_ptr<LoadedMap>> in_memory_ ABSL_GUARDED_BY(mutex_);
  // Prepares the maps that an earlier run or another replica has stored.
  std::jthread follower_;
};

}  // namespace fleetloc::server
