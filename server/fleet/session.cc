#include "server/fleet/session.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "core/base/status_macros.h"
#include "core/options/options.h"
#include "proto/names.h"
#include "server/base/log.h"
#include "server/fleet/cost.h"
#include "server/fleet/messages.h"
#include "server/fleet/sealed.h"

namespace fleetloc::server {
namespace {

// Seconds of scans from a robot that does not wait for replies.
constexpr int kMaxQueuedCallsPerSession = 64;

void SetToNow(google::protobuf::Timestamp& time) {
  const timespec now = absl::ToTimespec(absl::Now());
  time.set_seconds(now.tv_sec);
  time.set_nanos(now.tv_nsec);
}

uint64_t NextEpoch(const Row& stored) {
  if (stored.generation == kNoRow) return 1;
  const auto summary = Unsealed<v1::SessionSummary>("session", stored, stored.summary);
  // The clock is far ahead of any count of resets that a damaged row can have held.
  return summary.ok() ? summary->epoch() + 1 : absl::ToUnixMillis(absl::Now());
}

}  // namespace

absl::Status CheckDeadline(Deadline deadline) {
  if (std::chrono::system_clock::now() < deadline) return absl::OkStatus();
  return absl::DeadlineExceededError("the deadline passed while the call waited; it was dropped");
}

absl::Time LastRequestTime(const v1::SessionSummary& summary) {
  const google::protobuf::Timestamp& time = summary.last_request_time();
  return absl::FromUnixSeconds(time.seconds()) + absl::Nanoseconds(time.nanos());
}

void SetIdleTime(v1::SessionSummary& summary) {
  summary.set_idle_s(std::max(0.0, absl::ToDoubleSeconds(absl::Now() - LastRequestTime(summary))));
}

Session::Session(std::string name, Resources& resources, MapCatalog& maps)
    : name_(std::move(name)),
      resources_(resources),
      maps_(maps),
      queued_calls_(kMaxQueuedCallsPerSession,
                    absl::StrCat("the session is at its limit of ", kMaxQueuedCallsPerSession,
                                 " queued calls; wait for replies before sending more")),
      slot_(resources.sessions),
      memory_(resources.memory_bytes) {}

absl::StatusOr<v1::ResetResponse> Session::Reset(const v1::ResetRequest& request,
                                                 Deadline deadline) {
  FLEETLOC_ASSIGN_OR_RETURN(const Turn turn, AwaitTurn(deadline));
  v1::ResetResponse response;
  FLEETLOC_ASSIGN_OR_RETURN(*response.mutable_map(), maps_.Describe(request.map()));
  v1::ResetRequest start = request;
  start.set_map(response.map().digest());
  FLEETLOC_ASSIGN_OR_RETURN(const Row stored, resources_.store->Get(Table::kSessions, name_));
  // A seed asks for replies that can be repeated.
  if (!start.has_calibration() && !start.has_filter_state() && start.seed() == 0) {
    *start.mutable_calibration() = LatestCalibration(stored);
  }
  FLEETLOC_ASSIGN_OR_RETURN(std::unique_ptr<LiveFilter> filter, StartFilter(start));

  response.set_epoch(std::max(NextEpoch(stored), summary_.epoch() + 1));
  v1::SessionSummary summary;
  summary.set_session(name_);
  summary.set_map(response.map().name());
  summary.set_map_digest(response.map().digest());
  summary.set_epoch(response.epoch());
  Fill(filter->localizer().estimate(), *summary.mutable_estimate());
  SetToNow(*summary.mutable_last_request_time());
  FLEETLOC_RETURN_IF_ERROR(Persist(summary, start, stored));
  Install(std::move(filter), std::move(summary));
  return response;
}

absl::StatusOr<v1::KidnapResponse> Session::Kidnap(const v1::KidnapRequest& request,
                                                   Deadline deadline) {
  FLEETLOC_ASSIGN_OR_RETURN(const Turn turn, AwaitTurn(deadline));
  absl::Status status = Refresh();
  if (status.ok()) RunFor(filter_->options(), [&] { status = filter_->Kidnap(request); });
  FLEETLOC_RETURN_IF_ERROR(status);
  v1::KidnapResponse response;
  Fill(filter_->localizer().estimate(), *response.mutable_estimate());
  Publish(response.estimate());
  return response;
}

absl::StatusOr<v1::SetOptionsResponse> Session::SetOptions(const v1::SetOptionsRequest& request,
                                                           Deadline deadline) {
  FLEETLOC_ASSIGN_OR_RETURN(const Turn turn, AwaitTurn(deadline));
  FLEETLOC_ASSIGN_OR_RETURN(const Row stored, resources_.store->Get(Table::kSessions, name_));
  FLEETLOC_RETURN_IF_ERROR(Follow(stored));
  v1::ResetRequest state = filter_->Checkpoint();
  v1::Options& merged = *state.mutable_options();
  merged.MergeFrom(request.options());
  FLEETLOC_RETURN_IF_ERROR(ValidateOptions(merged));
  FLEETLOC_RETURN_IF_ERROR(ReserveFor(merged));
  FLEETLOC_RETURN_IF_ERROR(Persist(summary_, state, stored));

  RunFor(merged, [&] { filter_->SetOptions(request, merged); });
  Publish(summary_.estimate());
  v1::SetOptionsResponse response;
  *response.mutable_options() = merged;
  return response;
}

absl::StatusOr<FlightRecorder> Session::CopyRecorder() {
  if (resources_.settings.recorder_kb == 0) {
    return absl::FailedPreconditionError("the flight recorder is off (--recorder-kb)");
  }
  FLEETLOC_ASSIGN_OR_RETURN(const Turn turn, AwaitTurn());
  FLEETLOC_RETURN_IF_ERROR(EnsureLoaded());
  return filter_->recorder();
}

bool Session::WaitForChange(uint64_t seen_version, std::chrono::milliseconds timeout) {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, timeout, [&] { return version_ != seen_version; });
}

absl::StatusOr<std::shared_ptr<const Snapshot>> Session::Observe(bool with_scan, bool ask_store) {
  const std::lock_guard one_watcher(watchers_mutex_);
  const auto is_enough = [&] { return snapshot_ && (snapshot_->scan || !with_scan); };
  if (const std::lock_guard lock(mutex_); !ask_store && is_enough()) return snapshot_;

  turns_.Take();
  const Turn turn(this);
  FLEETLOC_RETURN_IF_ERROR(ask_store ? Refresh() : EnsureLoaded());
  std::shared_ptr<const Snapshot> snapshot = snapshot_;
  if (!is_enough()) {
    const Localizer& localizer = filter_->localizer();
    snapshot = std::make_shared<const Snapshot>(Snapshot{
        version_, summary_.epoch(), summary_.sequence(), summary_.map(), localizer.belief(),
        with_scan ? std::optional(localizer.ClassifyLastScans()) : std::nullopt});
  }
  const std::lock_guard lock(mutex_);
  last_use_ = std::chrono::steady_clock::now();
  return snapshot_ = snapshot;
}

std::optional<v1::SessionSummary> Session::Summary() const {
  const std::lock_guard lock(mutex_);
  return in_memory_ ? std::optional(summary_) : std::nullopt;
}

bool Session::in_memory() const {
  const std::lock_guard lock(mutex_);
  return in_memory_;
}

absl::StatusOr<Session::Place> Session::TakePlace() {
  Place place{Lease(queued_calls_), Lease(resources_.queued_calls)};
  FLEETLOC_RETURN_IF_ERROR(place.in_session.Reserve(1));
  FLEETLOC_RETURN_IF_ERROR(place.in_server.Reserve(1));
  return place;
}

absl::StatusOr<Session::Turn> Session::AwaitTurn(Deadline deadline) {
  FLEETLOC_ASSIGN_OR_RETURN(const Place place, TakePlace());
  turns_.Take();
  Turn turn(this);
  FLEETLOC_RETURN_IF_ERROR(CheckDeadline(deadline));
  return turn;
}

void Session::EndTurn::operator()(Session* session) const {
  // A call that failed may have reserved more than the session now holds.
  session->SettleLeases();
  session->turns_.Release();
}

void Session::WhenFree(std::function<void()> action) {
  turns_.TakeThen([self = shared_from_this(), action = std::move(action)] {
    action();
    self->turns_.Release();
  });
}

absl::StatusOr<std::unique_ptr<LiveFilter>> Session::StartFilter(const v1::ResetRequest& start) {
  FLEETLOC_RETURN_IF_ERROR(ReserveFor(start.options()));
  FLEETLOC_ASSIGN_OR_RETURN(std::shared_ptr<LoadedMap> map, maps_.Open(start.map()));
  absl::StatusOr<std::unique_ptr<LiveFilter>> filter;
  RunFor(start.options(), [&] { filter = LiveFilter::Create(start, std::move(map), resources_); });
  return filter;
}

absl::Status Session::ReserveFor(const v1::Options& options) {
  FLEETLOC_ASSIGN_OR_RETURN(const int64_t bytes, SessionBytes(options, resources_.settings));
  FLEETLOC_RETURN_IF_ERROR(slot_.Reserve(1));
  return memory_.Reserve(bytes);
}

void Session::SettleLeases() {
  slot_.Settle(filter_ ? 1 : 0);
  memory_.Settle(filter_ ? *SessionBytes(filter_->options(), resources_.settings) : 0);
}

void Session::RunFor(const v1::Options& options, absl::FunctionRef<void()> task) {
  if (EffortOf(options) == Effort::kLight) return task();
  resources_.lanes.heavy.Run(task);
}

void Session::Publish(const v1::Estimate& estimate) {
  if (estimate.state() != summary_.estimate().state()) {
    Log(estimate.state() == v1::STATE_LOST ? LogLevel::kWarning : LogLevel::kInfo, "state changed",
        {{"session", name_},
         {"from", StateName(summary_.estimate().state())},
         {"to", StateName(estimate.state())}});
  }
  for (const v1::Finding& finding : estimate.findings()) {
    if (std::ranges::count(summary_.estimate().findings(), finding.kind(), &v1::Finding::kind) ==
        0) {
      Log(LogLevel::kWarning, "new finding",
          {{"session", name_}, {"finding", FindingName(finding.kind())}});
    }
  }
  {
    const std::lock_guard lock(mutex_);
    summary_.set_sequence(last_reply_.sequence());
    *summary_.mutable_estimate() = estimate;
    SetToNow(*summary_.mutable_last_request_time());
    last_use_ = std::chrono::steady_clock::now();
    snapshot_.reset();
    ++version_;
  }
  changed_.notify_all();
}

}  // namespace fleetloc::server
