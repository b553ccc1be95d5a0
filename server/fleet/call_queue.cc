#include "server/fleet/call_queue.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"

namespace fleetloc::server {
namespace {

// Seconds of scans from a robot that does not wait for replies.
constexpr int kMaxQueuedCallsPerSession = 64;

}  // namespace

CallQueue::CallQueue(std::string name, Resources& resources, MapCatalog& maps, Bulletin& bulletin)
    : resources_(resources),
      places_(kMaxQueuedCallsPerSession,
              absl::StrCat("the session is at its limit of ", kMaxQueuedCallsPerSession,
                           " queued calls; wait for replies before sending more")),
      allowance_bytes_(Demand::kTransitAllowanceBytes),
      custody_(std::move(name), resources, maps, bulletin) {}

absl::StatusOr<CallQueue::Place> CallQueue::TakePlace() {
  Place place;
  const Need need = places_.used() == 0 ? Need::kUsual : Need::kExtra;
  FLEETLOC_ASSIGN_OR_RETURN(place.in_session, Lease::Take(places_, 1));
  FLEETLOC_ASSIGN_OR_RETURN(place.in_server, Lease::Take(resources_.queued_calls, 1, need));
  return place;
}

absl::StatusOr<Lease> CallQueue::BorrowMemory(int64_t bytes) {
  return resources_.Borrow(allowance_bytes_, bytes);
}

CallQueue::Turn CallQueue::TryTake() { return turns_.TryTake() ? Held() : nullptr; }

CallQueue::Turn CallQueue::Take() {
  turns_.Take();
  return Held();
}

void CallQueue::TakeThen(std::function<void(Turn)> start) {
  turns_.TakeThen([this, start = std::move(start)] { start(Held()); });
}

absl::StatusOr<CallQueue::Turn> CallQueue::Await(Deadline deadline) {
  FLEETLOC_ASSIGN_OR_RETURN(const Place place, TakePlace());
  Turn turn = Take();
  if (resources_.stopping) return ShuttingDown();
  FLEETLOC_RETURN_IF_ERROR(CheckDeadline(deadline));
  return turn;
}

void CallQueue::CutAhead() {
  const MutexLock lock(mutex_);
  ++cut_count_;
  if (wake_) std::exchange(wake_, nullptr)();
}

void CallQueue::OnCut(std::function<void()> wake) {
  const MutexLock lock(mutex_);
  wake_ = std::move(wake);
}

}  // namespace fleetloc::server
