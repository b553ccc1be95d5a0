#pragma once

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "fleetloc/v1/fleet.pb.h"
#include "server/fleet/map_catalog.h"
#include "server/schema/stored.pb.h"

namespace fleetloc::server {

// One of a session's maps, in memory.
struct Floor {
  stored::Floor record;
  std::shared_ptr<LoadedMap> map;
};

// For a reset that says `named`, which stands for `found`. Blocks.
absl::StatusOr<Floor> OpenFloor(const std::string& named, const FoundMap& found, MapCatalog& maps);
// For a session that is restored: on the version that this server has, if it follows a name that
// still exists. Blocks only if this server has none.
absl::StatusOr<Floor> ReopenFloor(stored::Floor record, MapCatalog& maps);

// The version that a session on this floor should move to, if there is one. Never blocks.
std::optional<PresentMap> NextVersion(const stored::Floor& record, const MapCatalog& maps);

}  // namespace fleetloc::server
