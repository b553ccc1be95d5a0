#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "server/base/mutex.h"
#include "server/base/turns.h"
#include "server/fleet/custody.h"
#include "server/fleet/deadline.h"

namespace fleetloc::server {

// The calls of one session, which get at its filter one at a time and in order. Thread-safe.
class CallQueue {
 public:
  struct EndTurn {
    void operator()(Custody* /*custody*/) const { turns->Release(); }
    Turns* turns = nullptr;
  };
  // The only way to the custody. It can move from one thread to another.
  using Turn = std::unique_ptr<Custody, EndTurn>;

  // In the queues, whose lengths are limited.
  struct Place {
    Lease in_session;
    Lease in_server;
  };

  CallQueue(std::string name, Resources& resources, MapCatalog& maps, Bulletin& bulletin);

  absl::StatusOr<Place> TakePlace();
  // For an update, out of what the session has set aside if it fits there.
  absl::StatusOr<Lease> BorrowMemory(int64_t bytes);

  // Null if it is taken.
  Turn TryTake();
  Turn Take();
  // Calls `start`, which must be quick, on whichever thread has the turn next.
  void TakeThen(std::function<void(Turn)> start);
  // Takes a place and waits. Fails if too many calls wait, or if the deadline has passed by then.
  absl::StatusOr<Turn> Await(Deadline deadline = Deadline::max());

  // For a call that will drop the belief: the slow work of the updates before it is then in vain.
  void CutAhead();
  uint64_t cut_count() const { return cut_count_; }
  // What the next cut calls, for work that waits in a lane. Null for nothing.
  void OnCut(std::function<void()> wake);

  // The deadline of the newest update. Until then, it profits from the search of an earlier one.
  std::atomic<Deadline> newest_deadline;

 private:
  Turn Held() { return Turn(&custody_, {&turns_}); }

  Resources& resources_;
  Quota places_;
  Quota allowance_bytes_;
  Turns turns_;
  Custody custody_;
  std::atomic<uint64_t> cut_count_ = 0;
  Mutex mutex_;
  std::function<void()> wake_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace fleetloc::server
