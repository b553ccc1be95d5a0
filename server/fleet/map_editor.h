#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <thread>

#include "absl/status/statusor.h"
#include "core/mapping/proposal.h"
#include "fleetloc/v1/fleet.pb.h"
#include "server/base/mutex.h"
#include "server/fleet/evidence_keeper.h"
#include "server/fleet/map_catalog.h"
#include "server/fleet/map_upload.h"

namespace fleetloc::server {

// Makes the versions of a name: from an upload, from the evidence, or from an earlier version. It
// takes requests as they come off the wire; the .proto files say what each does. `author` is the
// name of the caller's token.
//
// Thread-safe; every call blocks.
class MapEditor {
 public:
  MapEditor(Resources& resources, MapCatalog& maps, EvidenceKeeper& evidence);

  absl::StatusOr<v1::MapInfo> Load(const MapUpload& upload, const std::string& author = "");
  absl::StatusOr<v1::PublishMapResponse> Publish(const v1::PublishMapRequest& request,
                                                 const std::string& author = "");
  absl::StatusOr<v1::RollBackMapResponse> RollBack(const v1::RollBackMapRequest& request,
                                                   const std::string& author = "");

  absl::StatusOr<v1::GetMapHistoryResponse> History(const std::string& name) const;
  absl::StatusOr<v1::GetMapChangesResponse> Changes(const std::string& map);
  // Makes `memory` cover the map.
  absl::StatusOr<v1::Map> Download(const v1::GetMapRequest& request, Lease& memory);

 private:
  // What the evidence makes of a name's present version.
  struct Draft {
    std::shared_ptr<LoadedMap> present;
    // Without a grid if there is no evidence.
    Proposal proposal;
    Lease memory;
  };

  absl::StatusOr<Draft> MakeDraft(const NamedMap& map, std::span<const Polygon> areas);
  absl::StatusOr<v1::Map> ProposedMap(const Draft& draft, Lease& memory) const;
  absl::StatusOr<NamedMap> PublishDraft(const NamedMap& base, std::span<const Polygon> areas,
                                        v1::MapVersion version)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(editing_);
  absl::Status CheckUpload(const NamedMap& base, const v1::Map& map);
  absl::StatusOr<NamedMap> AddVersion(const NamedMap& base, const v1::Map& map,
                                      v1::MapVersion version)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(editing_);
  void PublishIfDue();

  Resources& resources_;
  MapCatalog& maps_;
  EvidenceKeeper& evidence_;
  // Each lets one call at a time do its slow work. Those who only look cannot hold up an edit.
  Mutex editing_;
  Mutex looking_;
  // Belongs to the thread. Periods are counted from 1970.
  int64_t published_period_ = 0;
  std::jthread scheduler_;
};

}  // namespace fleetloc::server
