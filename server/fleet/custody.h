#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "fleetloc/v1/fleet.pb.h"
#include "server/fleet/bulletin.h"
#include "server/fleet/live_filter.h"
#include "server/fleet/map_catalog.h"
#include "server/fleet/reservation.h"
#include "server/fleet/session_row.h"

namespace fleetloc::server {

// A session's state on its way to the store.
struct Checkpoint {
  Write AsWrite() const { return {SessionRow(head, state, generation), replaces}; }

  SessionHead head;
  v1::ResetRequest state;
  Generation generation = kNoRow;
  Generation replaces = kNoRow;
  // The bulletin's.
  uint64_t version = 0;
};

// Keeps a session's filter in step with its row in the store. The filter is restored when a call
// needs it, dropped when another server has taken over, and written back if the store has lost it.
//
// Whoever restores or changes a session picks a new generation for its row. From the first write
// on, the store refuses the earlier owner's.
//
// Not thread-safe: it is reached only through the session's turn. Requests must be validated.
class Custody {
 public:
  Custody(std::string name, Resources& resources, MapCatalog& maps, Bulletin& bulletin);

  // Each of these is in the store for good when it returns, and changes nothing if it fails. Reset
  // tells whether it replaced a session.
  absl::StatusOr<bool> Reset(v1::ResetRequest start, std::vector<Floor> floors);
  absl::StatusOr<v1::Estimate> Kidnap(const v1::KidnapRequest& request);
  absl::StatusOr<v1::Options> SetOptions(const v1::Options& changed);
  // Only if its last request was before `unless_used_since`; otherwise it returns Aborted.
  absl::Status Delete(absl::Time unless_used_since = absl::InfiniteFuture());

  // Reads the row instead of restoring it, so that looking at an idle session costs no memory.
  absl::StatusOr<v1::GetSessionResponse> Describe();

  // Brings the filter up to date with the store. One that is in memory goes on without the store.
  absl::Status Refresh();
  absl::Status EnsureLoaded() { return filter_ ? absl::OkStatus() : Refresh(); }
  // As Refresh, but it restores nothing.
  void Recheck();
  // Whether a row of that generation is one that this server has written or read.
  bool Knows(Generation generation) const;
  void Unload() { Install(nullptr, {}, std::nullopt); }

  // Moves the filter, if it is in memory, to the present versions of the names that it follows.
  // It never waits: the versions that lack a table for its options are left out, and returned.
  std::vector<std::shared_ptr<LoadedMap>> FollowMaps();

  // Empty if the store has all.
  std::optional<Checkpoint> TakeCheckpoint() const;
  // Ahead of the regular checkpoint, which still follows and deals with a failure.
  void WriteCheckpoint() const;

  // Whether `request` carries on where the filter in memory is. If not, another server may have had
  // the robot meanwhile.
  bool FollowsOn(const v1::UpdateRequest& request) const;

  // The rest needs the filter to be in memory.
  bool in_memory() const { return filter_ != nullptr; }
  LiveFilter& filter() { return *filter_; }
  uint64_t epoch() const { return epoch_; }
  const v1::UpdateResponse& last_reply() const { return last_reply_; }
  // Whether the robot was driving on its pose a moment ago.
  bool was_tracked() const;
  absl::Status CheckOrder(const v1::UpdateRequest& request) const;
  // See Demand::AddUpdate.
  absl::Status ReserveForUpdate(int64_t request_bytes, int64_t stage_particles);
  void Publish(const v1::UpdateResponse& reply);

 private:
  using Clock = std::chrono::steady_clock;

  absl::StatusOr<Row> ReadRow() const;
  // Drops the filter if `row` has gone past it, and has it stored again if `row` has fallen behind.
  void Reconcile(const Row& row);
  bool IsCurrent(const Row& row) const;
  absl::Status Follow(const Row& row);
  absl::Status Restore(const Row& row);
  uint64_t LastEpoch(const Row& row) const;
  v1::Calibration LatestCalibration(const Row& row) const;

  absl::StatusOr<std::unique_ptr<LiveFilter>> StartFilter(const v1::ResetRequest& start,
                                                          std::vector<Floor> floors, bool is_replay,
                                                          const Demand& demand);
  absl::StatusOr<std::unique_ptr<LiveFilter>> RestartFilter(const v1::ResetRequest& state,
                                                            const stored::SessionAppendix& appendix,
                                                            Demand& demand);
  absl::Status RunFor(const v1::Options& options, absl::FunctionRef<absl::Status()> task);
  absl::Status Persist(Row row, const Row& replaced);
  absl::Status PersistChange(const v1::ResetRequest& state, const Row& replaced);
  void Install(std::unique_ptr<LiveFilter> filter, const Demand& demand,
               std::optional<v1::SessionSummary> summary);
  absl::Status NotFound() const;

  const std::string name_;
  Resources& resources_;
  MapCatalog& maps_;
  Bulletin& bulletin_;

  Reservation reservation_;
  Demand demand_;
  std::unique_ptr<LiveFilter> filter_;
  uint64_t epoch_ = 0;
  v1::UpdateResponse last_reply_;
  absl::Time last_request_time_;
  std::optional<Clock::time_point> last_tracked_;
  // The catalog's count when the filter was last found to be on the present versions.
  uint64_t followed_map_changes_ = 0;
  // Whether this server has written the row, or has served an update and so will.
  bool is_owner_ = false;
  // What this server writes, and what it found in the store.
  Generation generation_ = kNoRow;
  Generation found_generation_ = kNoRow;
};

}  // namespace fleetloc::server
