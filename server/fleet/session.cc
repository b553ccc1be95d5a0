#include "server/fleet/session.h"

#include <utility>

#include "core/base/status_macros.h"

namespace fleetloc::server {

using Turn = CallQueue::Turn;

void Session::Update(UpdateCall call) {
  StartUpdate(std::move(call), {shared_from_this(), &queue_}, resources_);
}

absl::StatusOr<v1::ResetResponse> Session::Reset(const v1::ResetRequest& request,
                                                 Deadline deadline) {
  v1::ResetResponse response;
  std::vector<Floor> floors;
  const auto add_floor = [&](const std::string& named, v1::MapInfo& info) -> absl::Status {
    FLEETLOC_ASSIGN_OR_RETURN(const FoundMap found, maps_.shelf().Find(named));
    FLEETLOC_ASSIGN_OR_RETURN(floors.emplace_back(), OpenFloor(named, found, maps_));
    info = found.info;
    return absl::OkStatus();
  };
  FLEETLOC_RETURN_IF_ERROR(add_floor(request.map(), *response.mutable_map()));
  for (const std::string& other : request.other_maps()) {
    FLEETLOC_RETURN_IF_ERROR(add_floor(other, *response.add_other_maps()));
  }
  v1::ResetRequest start = request;
  start.DiscardUnknownFields();

  queue_.CutAhead();
  FLEETLOC_ASSIGN_OR_RETURN(Turn turn, queue_.Await(deadline));
  FLEETLOC_ASSIGN_OR_RETURN(const bool replaced, turn->Reset(std::move(start), std::move(floors)));
  response.set_epoch(turn->epoch());
  turn.reset();
  if (replaced) resources_.changes.AwaitOtherReplicas();
  return response;
}

absl::StatusOr<v1::KidnapResponse> Session::Kidnap(const v1::KidnapRequest& request,
                                                   Deadline deadline) {
  if (!request.has_drill()) queue_.CutAhead();
  FLEETLOC_ASSIGN_OR_RETURN(Turn turn, queue_.Await(deadline));
  v1::KidnapResponse response;
  FLEETLOC_ASSIGN_OR_RETURN(*response.mutable_estimate(), turn->Kidnap(request));
  turn.reset();
  resources_.changes.AwaitOtherReplicas();
  return response;
}

absl::StatusOr<v1::SetOptionsResponse> Session::SetOptions(const v1::SetOptionsRequest& request,
                                                           Deadline deadline) {
  FLEETLOC_ASSIGN_OR_RETURN(Turn turn, queue_.Await(deadline));
  v1::SetOptionsResponse response;
  FLEETLOC_ASSIGN_OR_RETURN(*response.mutable_options(), turn->SetOptions(request.options()));
  turn.reset();
  resources_.changes.AwaitOtherReplicas();
  return response;
}

absl::StatusOr<v1::GetSessionResponse> Session::Describe() {
  FLEETLOC_ASSIGN_OR_RETURN(const Turn turn, queue_.Await());
  return turn->Describe();
}

absl::Status Session::ReadRecording(FlightRecorder::Visitor visit) {
  if (resources_.settings.recorder_kb == 0) {
    return absl::FailedPreconditionError("the flight recorder is off (--recorder-kb)");
  }
  FLEETLOC_ASSIGN_OR_RETURN(Turn turn, queue_.Await());
  FLEETLOC_RETURN_IF_ERROR(turn->EnsureLoaded());
  // The copy, and the largest of its requests once parsed.
  FLEETLOC_ASSIGN_OR_RETURN(const Lease memory,
                            resources_.Borrow(3 * turn->filter().recorder().bytes()));
  const FlightRecorder recorder = turn->filter().recorder();
  turn.reset();
  return recorder.ForEachRequest(visit);
}

absl::Status Session::Delete() {
  queue_.CutAhead();
  FLEETLOC_ASSIGN_OR_RETURN(Turn turn, queue_.Await());
  FLEETLOC_RETURN_IF_ERROR(turn->Delete());
  turn.reset();
  resources_.changes.AwaitOtherReplicas();
  return absl::OkStatus();
}

absl::Status Session::Expire(absl::Time unless_used_since) {
  const Turn turn = queue_.TryTake();
  return turn ? turn->Delete(unless_used_since) : absl::AbortedError("it is in use");
}

absl::StatusOr<std::shared_ptr<const Snapshot>> Session::Observe(bool with_scan, bool ask_store) {
  const MutexLock one_watcher(watchers_mutex_);
  if (auto snapshot = bulletin_.snapshot(with_scan); snapshot && !ask_store) return snapshot;

  const Turn turn = queue_.Take();
  FLEETLOC_RETURN_IF_ERROR(ask_store ? turn->Refresh() : turn->EnsureLoaded());
  std::shared_ptr<const Snapshot> snapshot = bulletin_.snapshot(with_scan);
  if (!snapshot) {
    const Localizer& localizer = turn->filter().localizer();
    const v1::SessionSummary summary = *bulletin_.summary();
    std::vector<std::string> floors;
    for (const Floor& floor : turn->filter().floors()) floors.push_back(floor.record.named());
    snapshot = std::make_shared<const Snapshot>(
        Snapshot{bulletin_.version(), summary.epoch(), summary.sequence(), summary.map(),
                 std::move(floors), localizer.belief(),
                 with_scan ? std::optional(localizer.ClassifyLastScans()) : std::nullopt});
  }
  bulletin_.KeepSnapshot(snapshot);
  return snapshot;
}

std::optional<Checkpoint> Session::TakeCheckpoint() {
  const auto order = [this] {
    const MutexLock lock(checkpoint_mutex_);
    return !std::exchange(checkpoint_ordered_, true);
  };
  if (!bulletin_.is_stored() && order()) {
    queue_.TakeThen([this, self = shared_from_this()](Turn turn) {
      std::optional<Checkpoint> checkpoint = turn->TakeCheckpoint();
      const MutexLock lock(checkpoint_mutex_);
      checkpoint_ordered_ = false;
      checkpoint_ = std::move(checkpoint);
    });
  }
  const MutexLock lock(checkpoint_mutex_);
  return std::exchange(checkpoint_, std::nullopt);
}

void Session::OnCommitted(const Checkpoint& checkpoint, bool written) {
  written ? bulletin_.MarkStored(checkpoint.version) : Recheck();
}

void Session::Recheck(std::optional<Generation> new_generation) {
  queue_.TakeThen([self = shared_from_this(), new_generation](Turn turn) {
    if (!turn->in_memory() || (new_generation && turn->Knows(*new_generation))) return;
    self->resources_.lanes.store.Post([self, held = std::make_shared<Turn>(std::move(turn))] {
      (*held)->Recheck();
      held->reset();
    });
  });
}

void Session::UnloadIfIdle() {
  const std::chrono::duration<double> timeout(resources_.settings.idle_timeout_s);
  if (!bulletin_.IsIdle(timeout)) return;
  if (const Turn turn = queue_.TryTake(); turn && bulletin_.IsIdle(timeout)) turn->Unload();
}

void Session::FinishPassIfSilent() {
  const uint64_t version = bulletin_.version();
  if (std::exchange(noticed_version_, version) != version || finished_version_ == version) return;
  const Turn turn = queue_.TryTake();
  if (!turn) return;
  if (turn->in_memory()) turn->filter().FinishPass();
  finished_version_ = version;
}

void Session::FinishPass() {
  if (const Turn turn = queue_.Take(); turn->in_memory()) turn->filter().FinishPass();
}

absl::Status Session::FollowMaps() {
  Turn turn = queue_.TryTake();
  if (!turn) return absl::AbortedError("it is in use");
  const std::vector<std::shared_ptr<LoadedMap>> unready = turn->FollowMaps();
  if (unready.empty()) return absl::OkStatus();
  const v1::Options options = turn->filter().options();
  // The robot drives on meanwhile.
  turn.reset();
  std::vector<LoadedMap::BuiltTable> tables;
  for (const std::shared_ptr<LoadedMap>& version : unready) {
    FLEETLOC_ASSIGN_OR_RETURN(tables.emplace_back(), version->BuildScanTable(options));
  }
  queue_.Take()->FollowMaps();
  return absl::OkStatus();
}

}  // namespace fleetloc::server
