#include "server/fleet/floor.h"

#include <utility>

#include "core/base/status_macros.h"

namespace fleetloc::server {
namespace {

bool FollowsItsName(const stored::Floor& record) { return record.named() == record.name(); }

}  // namespace

absl::StatusOr<Floor> OpenFloor(const std::string& named, const FoundMap& found, MapCatalog& maps) {
  Floor floor;
  floor.record.set_named(named);
  floor.record.set_name(found.owner.name());
  floor.record.set_lineage(found.owner.lineage());
  floor.record.set_digest(found.info.digest());
  const bool is_present = found.info.digest() == found.owner.info.digest();
  FLEETLOC_ASSIGN_OR_RETURN(floor.map,
                            is_present ? maps.Open(found.owner) : maps.Open(found.info.digest()));
  return floor;
}

absl::StatusOr<Floor> ReopenFloor(stored::Floor record, MapCatalog& maps) {
  if (FollowsItsName(record) && !maps.Present(record.name(), record.lineage())) {
    // If this fails, the session goes on with the content that it had.
    const absl::StatusOr<NamedMap> named = maps.shelf().FindName(record.name());
    if (named.ok() && named->lineage() == record.lineage()) maps.Open(*named).IgnoreError();
  }
  const std::optional<PresentMap> next = NextVersion(record, maps);
  if (next) record.set_digest(next->loaded->digest);
  FLEETLOC_ASSIGN_OR_RETURN(std::shared_ptr<LoadedMap> map, maps.Open(record.digest()));
  return Floor{std::move(record), std::move(map)};
}

std::optional<PresentMap> NextVersion(const stored::Floor& record, const MapCatalog& maps) {
  if (!FollowsItsName(record)) return std::nullopt;
  std::optional<PresentMap> present = maps.Present(record.name(), record.lineage());
  if (present && present->loaded->digest == record.digest()) present.reset();
  return present;
}

}  // namespace fleetloc::server
