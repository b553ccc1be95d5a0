// An update takes the session's turn and carries it from lane to lane:
//
//   Begin -> [store: RefreshAndDispatch] -> Dispatch -> Track -> [search: Search] -> Conclude
//
// In the usual case all of it runs on the thread that received the request.

#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "server/base/name.h"
#include "server/fleet/cost.h"
#include "server/fleet/session.h"

namespace fleetloc::server {

struct Session::PendingUpdate : UpdateCall {
  std::optional<Place> place;
  std::unique_lock<std::mutex> borrowed_thread;
};

void Session::Update(UpdateCall call) {
  absl::StatusOr<Place> place = TakePlace();
  if (!place.ok()) return call.done(place.status());
  const auto update =
      std::make_shared<PendingUpdate>(PendingUpdate{std::move(call), *std::move(place)});

  if (turns_.TryTake()) return Begin(update);
  // Each queued update goes to the back of the lane, so a flood takes turns with other robots.
  turns_.TakeThen([self = shared_from_this(), update] {
    self->RunOn(self->resources_.lanes.tracking, &Session::Begin, update);
  });
}

void Session::RunOn(ThreadPool& lane, Step step, const UpdatePointer& update) {
  lane.Post([self = shared_from_this(), step, update] { ((*self).*step)(update); });
}

void Session::Begin(const UpdatePointer& update) {
  // Another epoch, or a gap after a silence, may mean that another server has had the robot. No
  // proxy moves a robot away and back in less than this.
  constexpr absl::Duration kShortestAbsence = absl::Seconds(1);
  const bool follows_on = update->request.epoch() == summary_.epoch() &&
                          (update->request.sequence() <= last_reply_.sequence() + 1 ||
                           absl::Now() - LastRequestTime(summary_) < kShortestAbsence);
  if (filter_ && (follows_on || !resources_.store->reachable())) return Dispatch(update);
  RunOn(resources_.lanes.store, &Session::RefreshAndDispatch, update);
}

void Session::RefreshAndDispatch(const UpdatePointer& update) {
  absl::Status status = CheckDeadline(update->deadline);
  if (status.ok()) status = Refresh();
  if (!status.ok()) return Finish(update, status);
  Dispatch(update);
}

void Session::Dispatch(const UpdatePointer& update) {
  const v1::UpdateRequest& request = update->request;
  if (const absl::Status order = CheckOrder(request); !order.ok()) return Finish(update, order);
  if (request.sequence() == last_reply_.sequence()) {
    update->response = last_reply_;
    return Finish(update, absl::OkStatus());
  }
  const absl::StatusOr<Effort> effort =
      EffortOf(request, filter_->options(), filter_->layers(), filter_->localizer().estimate());
  if (!effort.ok()) return Finish(update, effort.status());

  Lanes& lanes = resources_.lanes;
  if (*effort == Effort::kHeavy) return RunOn(lanes.heavy, &Session::Track, update);
  if (!lanes.tracking.OwnsThisThread()) {
    if (!lanes.borrowed_thread.try_lock()) return RunOn(lanes.tracking, &Session::Track, update);
    update->borrowed_thread = std::unique_lock(lanes.borrowed_thread, std::adopt_lock);
  }
  Track(update);
}

void Session::Track(const UpdatePointer& update) {
  absl::Status status = CheckDeadline(update->deadline);
  if (status.ok()) status = filter_->Track(update->request, update->response);
  update->borrowed_thread = {};
  if (!status.ok()) return Finish(update, status);
  if (!filter_->localizer().NeedsSearch()) return Conclude(update);
  RunOn(resources_.lanes.search, &Session::Search, update);
}

void Session::Search(const UpdatePointer& update) {
  filter_->Search();
  Conclude(update);
}

void Session::Conclude(const UpdatePointer& update) {
  filter_->Conclude(update->request, update->response);
  last_reply_ = update->response;
  const bool is_first = summary_.sequence() == 0;
  Publish(last_reply_.estimate());
  if (is_first) resources_.checkpoint_is_urgent = true;
  Finish(update, absl::OkStatus());
}

void Session::Finish(const UpdatePointer& update, const absl::Status& status) {
  // Before the reply, so that the robot's next update finds the way free.
  update->place.reset();
  turns_.Release();
  update->done(status);
}

absl::Status Session::CheckOrder(const v1::UpdateRequest& request) const {
  if (request.epoch() != summary_.epoch()) {
    return absl::FailedPreconditionError(
        absl::StrCat("epoch is ", request.epoch(), ", but ", Named("session", name_),
                     " was last reset with epoch ", summary_.epoch()));
  }
  if (request.sequence() < last_reply_.sequence()) {
    return absl::AbortedError(absl::StrCat("sequence is ", request.sequence(), ", but ",
                                           Named("session", name_), " is already at ",
                                           last_reply_.sequence()));
  }
  return absl::OkStatus();
}

}  // namespace fleetloc::server
