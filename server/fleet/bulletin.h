#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "fleetloc/v1/fleet.pb.h"
#include "server/base/mutex.h"
#include "server/fleet/snapshot.h"
#include "server/schema/stored.pb.h"

namespace fleetloc::server {

// What anyone may learn of a session without waiting for its turn: listings, watchers and the
// upkeep. Whoever has the turn writes it. Thread-safe.
class Bulletin {
 public:
  // For a filter that has come into memory as the store has it, or, without a summary, has left.
  void Replace(std::optional<v1::SessionSummary> summary);
  // After a request. Logs a change of state and new findings. `floor` is the estimate's.
  void Publish(uint64_t sequence, const v1::Estimate& estimate, const stored::Floor& floor);
  // After a move to another version of a map, which is no use of the session. `floor` is the
  // estimate's.
  void NoteMove(const stored::Floor& floor, bool must_be_stored);

  // Of the content that the filter and its recording need.
  void SetNeededDigests(std::set<std::string> digests);
  std::set<std::string> needed_digests() const;

  // Empty while the filter is not in memory.
  std::optional<v1::SessionSummary> summary() const;
  bool in_memory() const;

  // Rises with every change.
  uint64_t version() const;
  // Whether the version became another than `seen_version` in time.
  bool WaitForChange(uint64_t seen_version, std::chrono::milliseconds timeout);

  // Of the present version, if a watcher has made one that is enough.
  std::shared_ptr<const Snapshot> snapshot(bool with_scan) const;
  // Counts as a use of the session.
  void KeepSnapshot(std::shared_ptr<const Snapshot> snapshot);

  bool is_stored() const;
  void MarkStored(uint64_t version);
  void MarkUnstored();
  // Whether the filter is in memory, stored, and unused for so long.
  bool IsIdle(std::chrono::duration<double> timeout) const;

 private:
  void NoteChange() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  mutable Mutex mutex_;
  std::condition_variable changed_;
  std::optional<v1::SessionSummary> summary_ ABSL_GUARDED_BY(mutex_);
  std::set<std::string> needed_digests_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<const Snapshot> snapshot_ ABSL_GUARDED_BY(mutex_);
  uint64_t version_ ABSL_GUARDED_BY(mutex_) = 1;
  uint64_t stored_version_ ABSL_GUARDED_BY(mutex_) = 1;
  std::chrono::steady_clock::time_point last_use_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace fleetloc::server
