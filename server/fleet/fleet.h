#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "fleetloc/v1/fleet.pb.h"
#include "server/fleet/belief_watch.h"
#include "server/fleet/evidence_keeper.h"
#include "server/fleet/map_catalog.h"
#include "server/fleet/map_editor.h"
#include "server/fleet/resources.h"
#include "server/fleet/session_table.h"
#include "server/fleet/upkeep.h"

namespace fleetloc::server {

// All maps and sessions of one server. It takes requests as they come off the wire and validates
// them; the .proto files say what each does.
//
// Thread-safe. All calls but Update block. None may be under way when it ends, which checkpoints
// every session and stores its evidence.
class Fleet {
 public:
  Fleet(int threads, const FleetSettings& settings, std::unique_ptr<Store> store);

  void Update(UpdateCall call);
  absl::StatusOr<v1::ResetResponse> Reset(const v1::ResetRequest& request,
                                          Deadline deadline = Deadline::max());
  absl::StatusOr<v1::KidnapResponse> Kidnap(const v1::KidnapRequest& request,
                                            Deadline deadline = Deadline::max());
  absl::StatusOr<v1::SetOptionsResponse> SetOptions(const v1::SetOptionsRequest& request,
                                                    Deadline deadline = Deadline::max());
  absl::StatusOr<BeliefWatch> Watch(const v1::GetBeliefRequest& request);
  absl::StatusOr<v1::GetSessionResponse> GetSession(const std::string& name);
  absl::Status ReadRecording(const std::string& name, FlightRecorder::Visitor visit);
  absl::Status DeleteSession(const std::string& name);
  absl::Status DeleteMap(const std::string& name);

  // For a server that must stop: slow work is broken off, and calls that wait are refused.
  void Interrupt();

  MapCatalog& maps() { return maps_; }
  MapEditor& editor() { return editor_; }
  SessionTable& sessions() { return sessions_; }
  Upkeep& upkeep() { return upkeep_; }
  Resources& resources() { return resources_; }

 private:
  Resources resources_;
  MapCatalog maps_;
  EvidenceKeeper evidence_;
  MapEditor editor_;
  SessionTable sessions_;
  Upkeep upkeep_;
};

}  // namespace fleetloc::server
