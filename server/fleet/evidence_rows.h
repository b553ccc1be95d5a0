#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/mapping/evidence.h"
#include "core/mapping/proposal.h"
#include "server/fleet/map_shelf.h"
#include "server/fleet/resources.h"

namespace fleetloc::server {

struct GatheredEvidence {
  MapEvidence blocks;
  Quorum quorum = Quorum::kTwoPasses;
  Lease memory;
};

// The evidence for one name, which lives in the store alone: a row for each block that has ever
// differed from the map, and one for who has testified. Each change reads a row and writes it back
// unless another replica came first, in which case it starts over. So all replicas' evidence adds
// up. A damaged row counts as empty.
//
// Every call blocks.
class EvidenceRows {
 public:
  // `map` is the name's present version, and must outlive this. Without a grid it has no evidence.
  EvidenceRows(const std::string& name, const std::string& lineage, const MapLayers& map,
               Resources& resources);

  absl::Status Add(std::span<const Testimony> testimonies, const std::set<std::string>& robots);
  // After a new version. Forgets what the map shows by now, and all that is of another lattice.
  absl::Status Prune();
  absl::StatusOr<GatheredEvidence> Read() const;

  // Erases the evidence of the names that have been deleted.
  static absl::Status EraseUnnamed(Store& store, const MapShelf& shelf);

 private:
  // Takes the index of a key and its row's bytes, and returns new bytes if there are any.
  using Amendment = absl::FunctionRef<std::optional<std::string>(size_t, const std::string&)>;

  absl::Status Amend(std::span<const std::string> keys, Amendment amend);
  absl::Status AmendBlocks(std::span<const BlockKey> blocks,
                           absl::FunctionRef<bool(const BlockKey&, EvidenceBlock&)> amend);
  absl::Status NoteRobots(const std::set<std::string>& robots);
  absl::StatusOr<std::string> BytesOf(const std::string& key) const;
  std::string KeyOf(const BlockKey& block) const;
  // Empty for a row that is no block of this name and lattice.
  std::optional<BlockKey> BlockOf(const Row& row) const;

  const MapLayers& map_;
  Resources& resources_;
  Store& store_;
  const std::string name_prefix_;
  const std::string lattice_prefix_;
  const std::string robots_key_;
};

}  // namespace fleetloc::server
