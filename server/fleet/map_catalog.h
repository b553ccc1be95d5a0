#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "fleetloc/v1/map.pb.h"
#include "server/base/mutex.h"
#include "server/fleet/loaded_map.h"
#include "server/fleet/map_upload.h"
#include "server/fleet/resources.h"

namespace fleetloc::server {

// The maps. The store says which exist; those are kept prepared, so that a floor change is quick.
//
// Thread-safe; every call may block. A parameter called `map` is a name or a digest.
class MapCatalog {
 public:
  explicit MapCatalog(Resources& resources);

  // The map is in the store for good when this returns.
  absl::StatusOr<v1::MapInfo> Load(const MapUpload& upload);

  // Ordered by name.
  absl::StatusOr<std::vector<v1::MapInfo>> List() const;
  absl::StatusOr<v1::MapInfo> Describe(const std::string& map) const;

  // These also find a deleted map that is still in use, by its digest. Download makes `memory`
  // cover the map.
  absl::StatusOr<v1::Map> Download(const std::string& map, Lease& memory) const;
  absl::StatusOr<v1::GetMapChangesResponse> Changes(const std::string& map);
  absl::StatusOr<std::shared_ptr<LoadedMap>> Open(const std::string& digest);

  // The content stays in the store, without a name, if `digests_in_use` has it.
  absl::Status Delete(const std::string& name, const std::set<std::string>& digests_in_use);
  // Erases the contents without a name that are not in use any more. Asks which are only if there
  // are any.
  using DigestsInUse = absl::FunctionRef<absl::StatusOr<std::set<std::string>>()>;
  absl::Status EraseUnused(DigestsInUse digests_in_use);

  // Writes the maps that are in memory back to a store that has lost them.
  absl::Status MendStore();

 private:
  struct Name {
    v1::MapInfo info;
    // Null if it could not be prepared.
    std::shared_ptr<LoadedMap> loaded;
  };

  std::shared_ptr<LoadedMap> InMemory(const std::string& digest) const;
  std::map<std::string, std::shared_ptr<LoadedMap>> AllInMemory() const;
  std::map<std::string, Name> Names() const;
  void SetName(const v1::MapInfo& info, std::shared_ptr<LoadedMap> loaded);
  void DropName(const std::string& name);
  absl::StatusOr<Row> ContentRow(const std::string& map) const;

  absl::StatusOr<std::shared_ptr<LoadedMap>> OpenFromStore(const std::string& digest)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(changing_);
  absl::StatusOr<std::shared_ptr<LoadedMap>> Prepare(const std::string& digest, const v1::Map& map,
                                                     Row row)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(changing_);
  absl::Status CheckRoomFor(const std::string& name, const std::string& digest) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(changing_);
  void FollowStore();

  Resources& resources_;
  // Held for slow work, one map at a time.
  Mutex changing_ ABSL_ACQUIRED_BEFORE(mutex_);
  mutable Mutex mutex_;
  std::map<std::string, Name> names_ ABSL_GUARDED_BY(mutex_);
  // By digest.
  std::map<std::string, std::weak_ptr<LoadedMap>> in_memory_ ABSL_GUARDED_BY(mutex_);
  // Prepares the maps that an earlier run or another replica has stored.
  std::jthread follower_;
};

}  // namespace fleetloc::server
