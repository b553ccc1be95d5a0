#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "core/localizer/prepared_map.h"
#include "fleetloc/v1/map.pb.h"
#include "server/fleet/map_changes.h"
#include "server/fleet/map_upload.h"
#include "server/fleet/resources.h"

namespace fleetloc::server {

// A map in memory, shared by its sessions and by all its names.
struct LoadedMap {
  explicit LoadedMap(Quota& memory_bytes) : memory(memory_bytes) {}

  std::shared_ptr<const PreparedMap> prepared;
  MapChanges changes;
  // The catalog's to change.
  Lease memory;
};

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

  // These also find a deleted map that is still in use, by its digest.
  absl::StatusOr<v1::Map> Download(const std::string& map) const;
  absl::StatusOr<v1::GetMapChangesResponse> Changes(const std::string& map);
  absl::StatusOr<std::shared_ptr<LoadedMap>> Open(const std::string& digest);

  // The content stays in the store, without a name, if `digests_in_use` has it. Contents kept
  // earlier go once they are no longer in use.
  absl::Status Delete(const std::string& name, std::set<std::string> digests_in_use);

 private:
  std::shared_ptr<LoadedMap> InMemory(const std::string& digest) const;
  absl::StatusOr<Row> ContentRow(const std::string& map) const;

  // These need `changing_`.
  absl::StatusOr<std::shared_ptr<LoadedMap>> OpenFromStore(const std::string& digest);
  absl::StatusOr<std::shared_ptr<LoadedMap>> Prepare(const std::string& digest, const v1::Map& map);
  absl::Status CheckRoomFor(const std::string& name, const std::string& digest) const;
  void FollowStore();

  Resources& resources_;
  // Held for slow work, one map at a time, which also bounds the memory of preparation.
  std::mutex changing_;
  // By digest: the maps that have a name. Null for one that could not be prepared.
  std::map<std::string, std::shared_ptr<LoadedMap>> named_;
  mutable std::mutex in_memory_mutex_;
  std::map<std::string, std::weak_ptr<LoadedMap>> in_memory_;
  // Prepares the maps that an earlier run or another replica has stored.
  std::jthread follower_;
};

}  // namespace fleetloc::server
