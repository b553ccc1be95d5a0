#include "server/fleet/map_shelf.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "server/base/name.h"
#include "server/fleet/sealed.h"

namespace fleetloc::server {

NamedMap NamedMap::Of(const Row& row) {
  NamedMap map;
  if (!UnsealSummary("map", row, map.info, map.history).ok()) {
    map = {};
    map.info.set_name(row.key);
  } else if (map.history.versions().empty()) {
    // Format version 1. Its sessions know the name by this lineage too; see HeadOf.
    map.info.set_version(1);
    map.history.set_lineage(map.info.digest());
    v1::MapVersion& first = *map.history.add_versions();
    first.set_version(1);
    first.set_digest(map.info.digest());
    first.set_cause(v1::MapVersion::CAUSE_UPLOAD);
  }
  return map;
}

std::string NamedMap::Sealed() const { return SealSummary(info, history); }

absl::StatusOr<v1::MapVersion> NamedMap::FindVersion(uint32_t number) const {
  const auto found = std::ranges::find(history.versions(), number, &v1::MapVersion::version);
  if (found != history.versions().end()) return *found;
  return absl::NotFoundError(absl::StrCat(Named("map", name()), " has no version ", number,
                                          "; it keeps versions ", history.versions(0).version(),
                                          " to ", present().version()));
}

bool NamedMap::HadEarlier(const std::string& digest) const {
  return std::ranges::any_of(history.versions(), [&](const v1::MapVersion& version) {
    return version.digest() == digest && version.version() != info.version();
  });
}

absl::StatusOr<std::vector<NamedMap>> MapShelf::Names() const {
  FLEETLOC_ASSIGN_OR_RETURN(std::vector<Row> rows, store_.List(Table::kMaps));
  std::ranges::sort(rows, {}, &Row::key);
  std::vector<NamedMap> names;
  names.reserve(rows.size());
  for (const Row& row : rows) names.push_back(NamedMap::Of(row));
  return names;
}

absl::StatusOr<FoundMap> MapShelf::Find(const std::string& map) const {
  FLEETLOC_RETURN_IF_ERROR(ValidateName("map", map));
  FLEETLOC_ASSIGN_OR_RETURN(const std::vector<NamedMap> names, Names());
  if (const auto named = std::ranges::find(names, map, &NamedMap::name); named != names.end()) {
    if (named->damaged()) return Damaged("map", map);
    return FoundMap{named->info, *named};
  }
  for (const NamedMap& owner : names) {
    if (owner.info.digest() != map) continue;
    FoundMap found{owner.info, owner};
    found.info.clear_version();
    return found;
  }
  return FindRetired(map, names);
}

absl::StatusOr<NamedMap> MapShelf::FindName(const std::string& name) const {
  FLEETLOC_ASSIGN_OR_RETURN(FoundMap found, Find(name));
  if (found.owner.name() == name) return std::move(found.owner);
  return absl::InvalidArgumentError(
      absl::StrCat("map is a digest, and only a name has versions; that content belongs to ",
                   Named("map", found.owner.name())));
}

absl::StatusOr<FoundMap> MapShelf::FindRetired(const std::string& digest,
                                               const std::vector<NamedMap>& names) const {
  FLEETLOC_ASSIGN_OR_RETURN(const std::vector<Row> rows, store_.List(Table::kRetiredMaps));
  const auto row = std::ranges::find(rows, digest, &Row::key);
  if (row == rows.end()) return NoSuchMap(digest);
  const NamedMap retired = NamedMap::Of(*row);
  if (retired.damaged()) return Damaged("map", digest);
  // A recording may need it after it has left the history.
  const auto owner = std::ranges::find_if(names, [&](const NamedMap& map) {
    return map.HadEarlier(digest) ||
           (map.name() == retired.name() && map.lineage() == retired.lineage());
  });
  if (owner == names.end()) return NoSuchMap(digest);
  FoundMap found{retired.info, *owner};
  // Callers go on with the name that they are told, and the owner's stands for other content now.
  found.info.set_name(digest);
  found.info.clear_version();
  return found;
}

absl::StatusOr<Row> MapShelf::ContentRow(const std::string& map) const {
  const absl::StatusOr<FoundMap> found = Find(map);
  if (!found.ok() && !absl::IsNotFound(found.status())) return found.status();
  const std::string& digest = found.ok() ? found->info.digest() : map;
  if (found.ok() && found->owner.info.digest() == digest) {
    FLEETLOC_ASSIGN_OR_RETURN(Row row, store_.Get(Table::kMaps, found->owner.name()));
    // The name may have gone on to other content meanwhile.
    if (NamedMap::Of(row).info.digest() == digest) return row;
  }
  FLEETLOC_ASSIGN_OR_RETURN(Row row, store_.Get(Table::kRetiredMaps, digest));
  if (!row.exists()) return NoSuchMap(map);
  return row;
}

absl::StatusOr<v1::Map> MapShelf::Download(const std::string& map, Lease& memory) const {
  FLEETLOC_ASSIGN_OR_RETURN(const Row row, ContentRow(map));
  return ContentOf(row, memory);
}

absl::StatusOr<v1::Map> ContentOf(const Row& row, Lease& memory) {
  // Its bytes and their message.
  const int64_t bytes = UnsealedSize(row.body);
  FLEETLOC_RETURN_IF_ERROR(memory.Reserve(2 * bytes));
  absl::StatusOr<v1::Map> map = Unsealed<v1::Map>("map", row, row.body);
  memory.Settle(bytes);
  return map;
}

absl::Status NoSuchMap(const std::string& map) {
  return absl::NotFoundError(absl::StrCat(
      Named("map", map), " is not loaded; an operator loads it with `fleetloc map load`"));
}

}  // namespace fleetloc::server
