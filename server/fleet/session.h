#pragma once

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "fleetloc/v1/fleet.pb.h"
#include "server/base/mutex.h"
#include "server/fleet/bulletin.h"
#include "server/fleet/call_queue.h"
#include "server/fleet/update_job.h"

namespace fleetloc::server {

// One robot. Its parts each have one job and one rule of locking:
//
//   CallQueue   puts the calls in order, and hands each the turn
//   Custody     has the filter and keeps it in step with the store; it needs the turn
//   Bulletin    tells everyone else what was last known; it has a mutex
//
// Thread-safe. Requests must be validated.
class Session : public std::enable_shared_from_this<Session> {
 public:
  Session(std::string name, Resources& resources, MapCatalog& maps)
      : resources_(resources), maps_(maps), queue_(std::move(name), resources, maps, bulletin_) {}

  // Never blocks.
  void Update(UpdateCall call);

  // These block until it is their turn.
  absl::StatusOr<v1::ResetResponse> Reset(const v1::ResetRequest& request, Deadline deadline);
  absl::StatusOr<v1::KidnapResponse> Kidnap(const v1::KidnapRequest& request, Deadline deadline);
  absl::StatusOr<v1::SetOptionsResponse> SetOptions(const v1::SetOptionsRequest& request,
                                                    Deadline deadline);
  absl::StatusOr<v1::GetSessionResponse> Describe();
  // The robot waits only while the recorder is copied.
  absl::Status ReadRecording(FlightRecorder::Visitor visit);
  absl::Status Delete();
  // Deletes it unless it has had a request since then.
  absl::Status Expire(absl::Time unless_used_since);

  // With `ask_store`, it also notices what another server has done to the session.
  absl::StatusOr<std::shared_ptr<const Snapshot>> Observe(bool with_scan, bool ask_store);
  Bulletin& bulletin() { return bulletin_; }

  // The upkeep, none of which waits for the turn. A busy session leaves its checkpoint for the next
  // call.
  std::optional<Checkpoint> TakeCheckpoint();
  void OnCommitted(const Checkpoint& checkpoint, bool written);
  // Has the filter held against the store before any later call runs, unless the row is known to
  // have got a generation of this server's.
  void Recheck(std::optional<Generation> new_generation = std::nullopt);
  void UnloadIfIdle();
  // For one thread. Hands over the pass of a robot that has been silent since the call before.
  void FinishPassIfSilent();

  // Moves it to the present versions of its maps, and builds the tables that this takes. Returns
  // Aborted for a session that is busy.
  absl::Status FollowMaps();
  // Hands over the pass so far.
  void FinishPass();

 private:
  Resources& resources_;
  MapCatalog& maps_;
  Bulletin bulletin_;
  CallQueue queue_;
  // Lets one watcher at a time queue for the turn; the others then share its snapshot.
  Mutex watchers_mutex_;

  // The bulletin's versions at the last call of FinishPassIfSilent, and at the last that did.
  uint64_t noticed_version_ = 0;
  uint64_t finished_version_ = 0;

  Mutex checkpoint_mutex_;
  bool checkpoint_ordered_ ABSL_GUARDED_BY(checkpoint_mutex_) = false;
  std::optional<Checkpoint> checkpoint_ ABSL_GUARDED_BY(checkpoint_mutex_);
};

}  // namespace fleetloc::server
