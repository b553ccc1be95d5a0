#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "fleetloc/v1/map.pb.h"
#include "server/base/quota.h"
#include "server/schema/stored.pb.h"
#include "server/store/store.h"

namespace fleetloc::server {

// A name with its history: the summary of its row in the store.
struct NamedMap {
  // A damaged row gives its name alone.
  static NamedMap Of(const Row& row);
  std::string Sealed() const;

  bool damaged() const { return info.digest().empty(); }
  const std::string& name() const { return info.name(); }
  const std::string& lineage() const { return history.lineage(); }
  const v1::MapVersion& present() const { return *history.versions().rbegin(); }
  // Returns NotFound, naming those that are kept.
  absl::StatusOr<v1::MapVersion> FindVersion(uint32_t number) const;
  // Whether a version before the present one has that content.
  bool HadEarlier(const std::string& digest) const;

  // Of the present version.
  v1::MapInfo info;
  stored::MapAppendix history;
};

// What a name or a digest stands for.
struct FoundMap {
  v1::MapInfo info;
  // The name that has the content, or had it in an earlier version.
  NamedMap owner;
};

// Reads the maps in the store. A name's row has its history and its present content, so one write
// changes both. All other content is retired: it has a row of its own, under its digest.
//
// Thread-safe; every call blocks. A parameter called `map` is a name or a digest.
class MapShelf {
 public:
  explicit MapShelf(Store& store) : store_(store) {}

  // Ordered by name.
  absl::StatusOr<std::vector<NamedMap>> Names() const;
  absl::StatusOr<FoundMap> Find(const std::string& map) const;
  absl::StatusOr<NamedMap> FindName(const std::string& name) const;

  // These also find a deleted map that is still in use, by its digest. Download makes `memory`
  // cover the map.
  absl::StatusOr<Row> ContentRow(const std::string& map) const;
  absl::StatusOr<v1::Map> Download(const std::string& map, Lease& memory) const;

 private:
  absl::StatusOr<FoundMap> FindRetired(const std::string& digest,
                                       const std::vector<NamedMap>& names) const;

  Store& store_;
};

// Makes `memory` cover the map.
absl::StatusOr<v1::Map> ContentOf(const Row& row, Lease& memory);

absl::Status NoSuchMap(const std::string& map);

}  // namespace fleetloc::server
