#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "fleetloc/v1/fleet.pb.h"
#include "server/base/quota.h"
#include "server/base/turns.h"
#include "server/fleet/flight_recorder.h"
#include "server/fleet/live_filter.h"
#include "server/fleet/map_catalog.h"
#include "server/fleet/resources.h"
#include "server/fleet/snapshot.h"

namespace fleetloc::server {

using Deadline = std::chrono::system_clock::time_point;

// The request and the response must live until `done` is called, which may be on any thread.
struct UpdateCall {
  const v1::UpdateRequest& request;
  v1::UpdateResponse& response;
  Deadline deadline;
  std::function<void(const absl::Status&)> done;
};

// A session's state on its way to the store.
struct Checkpoint {
  v1::SessionSummary summary;
  v1::ResetRequest state;
  Generation generation = kNoRow;
  Generation replaces = kNoRow;
  uint64_t version = 0;

  Write ToWrite() const;
};

// One robot. It runs its calls in order, and keeps its filter in step with the store: the filter
// is restored when a call needs it, and dropped when it is idle or another server has taken over.
//
// Whoever restores or resets a session picks a new generation for its row. From the first write
// on, the store refuses the earlier owner's.
//
// Thread-safe. Requests must be validated. session.cc has the calls, session_update.cc the way of
// an update through the lanes, and session_storage.cc all that touches the store.
class Session : public std::enable_shared_from_this<Session> {
 public:
  Session(std::string name, Resources& resources, MapCatalog& maps);

  // Never blocks.
  void Update(UpdateCall call);

  // These block until it is their turn.
  absl::StatusOr<v1::ResetResponse> Reset(const v1::ResetRequest& request, Deadline deadline);
  absl::StatusOr<v1::KidnapResponse> Kidnap(const v1::KidnapRequest& request, Deadline deadline);
  absl::StatusOr<v1::SetOptionsResponse> SetOptions(const v1::SetOptionsRequest& request,
                                                    Deadline deadline);
  absl::StatusOr<v1::GetSessionResponse> Describe();
  absl::StatusOr<FlightRecorder> CopyRecorder();
  absl::Status Delete();

  // Whether the version became another than `seen_version` in time.
  bool WaitForChange(uint64_t seen_version, std::chrono::milliseconds timeout);
  // With `ask_store`, it also notices what another server has done to the session.
  absl::StatusOr<std::shared_ptr<const Snapshot>> Observe(bool with_scan, bool ask_store);

  // Empty while the filter is not in memory.
  std::optional<v1::SessionSummary> Summary() const;
  bool in_memory() const;

  // The upkeep, none of which waits for the turn. A busy session leaves its checkpoint for the next
  // call.
  std::optional<Checkpoint> TakeCheckpoint();
  void OnCommitted(const Checkpoint& checkpoint, bool written);
  // Tells whether it left memory.
  bool UnloadIfIdle();

 private:
  struct PendingUpdate;
  using UpdatePointer = std::shared_ptr<PendingUpdate>;
  using Step = void (Session::*)(const UpdatePointer&);

  // In the queues, whose lengths are limited.
  struct Place {
    Lease in_session;
    Lease in_server;
  };
  struct EndTurn {
    void operator()(Session* session) const;
  };
  using Turn = std::unique_ptr<Session, EndTurn>;

  absl::StatusOr<Place> TakePlace();
  // Fails if too many calls wait, or if the deadline passes first.
  absl::StatusOr<Turn> AwaitTurn(Deadline deadline = Deadline::max());
  // Runs `action`, which must be quick, with the turn, on whichever thread has it next.
  void WhenFree(std::function<void()> action);

  // All below need the turn.
  void RunOn(ThreadPool& lane, Step step, const UpdatePointer& update);
  void Begin(const UpdatePointer& update);
  void RefreshAndDispatch(const UpdatePointer& update);
  void Dispatch(const UpdatePointer& update);
  void Track(const UpdatePointer& update);
  void Search(const UpdatePointer& update);
  void Conclude(const UpdatePointer& update);
  void Finish(const UpdatePointer& update, const absl::Status& status);
  absl::Status CheckOrder(const v1::UpdateRequest& request) const;

  absl::StatusOr<std::unique_ptr<LiveFilter>> StartFilter(const v1::ResetRequest& start);
  absl::Status ReserveFor(const v1::Options& options);
  void SettleLeases();
  void RunFor(const v1::Options& options, absl::FunctionRef<void()> task);
  void Publish(const v1::Estimate& estimate);

  absl::Status Refresh();
  absl::Status EnsureLoaded() { return filter_ ? absl::OkStatus() : Refresh(); }
  absl::Status Follow(const Row& row);
  bool IsCurrent(const Row& row) const;
  // Of the filter or of its row, whichever is further on.
  v1::Calibration LatestCalibration(const Row& row) const;
  absl::Status Restore(const Row& row);
  absl::Status Persist(const v1::SessionSummary& summary, const v1::ResetRequest& state,
                       const Row& replaced);
  void Install(std::unique_ptr<LiveFilter> filter, v1::SessionSummary summary);
  void Unload() { Install(nullptr, {}); }
  // Unloads a session whose row another server has written.
  void Yield();
  absl::Status NotFound() const;

  const std::string name_;
  Resources& resources_;
  MapCatalog& maps_;
  Quota queued_calls_;
  Turns turns_;
  // Lets one watcher at a time queue for the turn; the others then share its snapshot.
  std::mutex watchers_mutex_;

  // These belong to whoever has the turn.
  std::unique_ptr<LiveFilter> filter_;
  v1::UpdateResponse last_reply_;
  Lease slot_;
  Lease memory_;
  // What this server writes, and what it found in the store.
  Generation generation_ = kNoRow;
  Generation found_generation_ = kNoRow;

  // Changing these five needs both the turn and the mutex; reading them, either.
  mutable std::mutex mutex_;
  bool in_memory_ = false;
  v1::SessionSummary summary_;
  uint64_t version_ = 1;
  std::shared_ptr<const Snapshot> snapshot_;
  std::chrono::steady_clock::time_point last_use_;

  // These need the mutex.
  std::condition_variable changed_;
  uint64_t stored_version_ = 1;
  bool checkpoint_ordered_ = false;
  std::optional<Checkpoint> checkpoint_;
};

// Returns DeadlineExceeded once nobody waits for the answer any more.
absl::Status CheckDeadline(Deadline deadline);

absl::Time LastRequestTime(const v1::SessionSummary& summary);

// Sets `idle_s` from `last_request_time`.
void SetIdleTime(v1::SessionSummary& summary);

}  // namespace fleetloc::server
