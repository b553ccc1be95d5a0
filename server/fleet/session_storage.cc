#include <algorithm>
#include <memory>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "server/base/log.h"
#include "server/base/name.h"
#include "server/fleet/messages.h"
#include "server/fleet/sealed.h"
#include "server/fleet/session.h"
#include "server/fleet/validation.h"

namespace fleetloc::server {

Write Checkpoint::ToWrite() const {
  return {.row = {summary.session(), generation, Seal(summary.SerializeAsString()),
                  Seal(state.SerializeAsString())},
          .replaces = replaces};
}

// Reads the row instead of restoring it, so that looking at an idle session costs no memory.
absl::StatusOr<v1::GetSessionResponse> Session::Describe() {
  FLEETLOC_ASSIGN_OR_RETURN(const Turn turn, AwaitTurn());
  v1::GetSessionResponse response;
  const absl::StatusOr<Row> row = resources_.store->Get(Table::kSessions, name_);
  if (filter_ && (!row.ok() || IsCurrent(*row))) {
    *response.mutable_summary() = summary_;
    *response.mutable_options() = filter_->options();
    response.set_seed(filter_->seed());
    *response.mutable_calibration() = filter_->localizer().calibration();
  } else {
    FLEETLOC_RETURN_IF_ERROR(row.status());
    if (row->generation == kNoRow) return NotFound();
    FLEETLOC_ASSIGN_OR_RETURN(*response.mutable_summary(),
                              Unsealed<v1::SessionSummary>("session", *row, row->summary));
    FLEETLOC_ASSIGN_OR_RETURN(const v1::ResetRequest state,
                              Unsealed<v1::ResetRequest>("session", *row, row->body));
    *response.mutable_options() = state.options();
    response.set_seed(state.seed());
    *response.mutable_calibration() = CalibrationOf(state);
  }
  SetIdleTime(*response.mutable_summary());
  return response;
}

absl::Status Session::Delete() {
  FLEETLOC_ASSIGN_OR_RETURN(const Turn turn, AwaitTurn());
  FLEETLOC_ASSIGN_OR_RETURN(const bool existed, resources_.store->Delete(Table::kSessions, name_));
  Unload();
  return existed ? absl::OkStatus() : NotFound();
}

std::optional<Checkpoint> Session::TakeCheckpoint() {
  std::unique_lock lock(mutex_);
  if (version_ != stored_version_ && !std::exchange(checkpoint_ordered_, true)) {
    lock.unlock();
    WhenFree([this] {
      std::optional<Checkpoint> checkpoint;
      if (filter_) {
        checkpoint = {summary_, filter_->Checkpoint(), generation_, found_generation_, version_};
      }
      const std::lock_guard inner_lock(mutex_);
      checkpoint_ordered_ = false;
      // Otherwise a session that was only restored would be taken from its owner.
      if (version_ != stored_version_) checkpoint_ = std::move(checkpoint);
    });
    lock.lock();
  }
  return std::exchange(checkpoint_, std::nullopt);
}

void Session::OnCommitted(const Checkpoint& checkpoint, bool written) {
  if (written) {
    const std::lock_guard lock(mutex_);
    stored_version_ = std::max(stored_version_, checkpoint.version);
    return;
  }
  WhenFree([this, refused = checkpoint.generation] {
    if (filter_ && generation_ == refused) Yield();
  });
}

void Session::Yield() {
  Log(LogLevel::kInfo, "session taken over or deleted elsewhere", {{"session", name_}});
  Unload();
}

bool Session::UnloadIfIdle() {
  const auto is_idle = [this] {
    const std::lock_guard lock(mutex_);
    const std::chrono::duration<double> idle = std::chrono::steady_clock::now() - last_use_;
    return in_memory_ && version_ == stored_version_ &&
           idle.count() > resources_.settings.idle_timeout_s;
  };
  if (!is_idle() || !turns_.TryTake()) return false;
  const bool still_idle = is_idle();
  if (still_idle) Unload();
  turns_.Release();
  return still_idle;
}

// A session in memory goes on without the store.
absl::Status Session::Refresh() {
  if (filter_ && !resources_.store->reachable()) return absl::OkStatus();
  const absl::StatusOr<Row> row = resources_.store->Get(Table::kSessions, name_);
  if (!row.ok()) return filter_ ? absl::OkStatus() : row.status();
  return Follow(*row);
}

absl::Status Session::Follow(const Row& row) {
  if (filter_) {
    if (IsCurrent(row)) return absl::OkStatus();
    Yield();
  }
  return row.generation == kNoRow ? NotFound() : Restore(row);
}

bool Session::IsCurrent(const Row& row) const {
  if (row.generation == generation_) return true;
  if (row.generation != found_generation_) return false;
  // This server has not written yet, and the earlier owner may have gone on.
  const auto stored = Unsealed<v1::SessionSummary>("session", row, row.summary);
  return !stored.ok() || stored->sequence() <= summary_.sequence();
}

v1::Calibration Session::LatestCalibration(const Row& row) const {
  if (row.generation == kNoRow) return {};
  if (filter_ && IsCurrent(row)) return filter_->localizer().calibration();
  // A reset is the cure for a damaged row.
  const auto state = Unsealed<v1::ResetRequest>("session", row, row.body);
  return state.ok() ? CalibrationOf(*state) : v1::Calibration();
}

absl::Status Session::Restore(const Row& row) {
  const absl::Cleanup settle = [this] { SettleLeases(); };
  FLEETLOC_ASSIGN_OR_RETURN(v1::SessionSummary summary,
                            Unsealed<v1::SessionSummary>("session", row, row.summary));
  FLEETLOC_ASSIGN_OR_RETURN(const v1::ResetRequest state,
                            Unsealed<v1::ResetRequest>("session", row, row.body));
  const absl::Status valid = Validate(state);
  absl::StatusOr<std::unique_ptr<LiveFilter>> filter = valid.ok() ? StartFilter(state) : valid;
  if (absl::IsInvalidArgument(filter.status())) {
    return absl::DataLossError(absl::StrCat("cannot restore ", Named("session", name_), ": ",
                                            filter.status().message(), "; reset it"));
  }
  FLEETLOC_RETURN_IF_ERROR(filter.status());
  found_generation_ = row.generation;
  generation_ = NewGeneration();
  Install(*std::move(filter), std::move(summary));
  Log(LogLevel::kDebug, "session restored", {{"session", name_}});
  return absl::OkStatus();
}

absl::Status Session::Persist(const v1::SessionSummary& summary, const v1::ResetRequest& state,
                              const Row& replaced) {
  Write write = Checkpoint{summary, state, NewGeneration(), replaced.generation}.ToWrite();
  absl::Status status = resources_.store->Put(Table::kSessions, write);
  if (absl::IsUnavailable(status) && filter_ && replaced.generation != generation_) {
    // The other writer may have been this server's own first checkpoint.
    write.replaces = generation_;
    status = resources_.store->Put(Table::kSessions, write);
  }
  if (status.ok()) generation_ = found_generation_ = write.row.generation;
  return status;
}

void Session::Install(std::unique_ptr<LiveFilter> filter, v1::SessionSummary summary) {
  filter_ = std::move(filter);
  SettleLeases();
  last_reply_.Clear();
  last_reply_.set_sequence(summary.sequence());
  *last_reply_.mutable_estimate() = summary.estimate();
  {
    const std::lock_guard lock(mutex_);
    in_memory_ = filter_ != nullptr;
    summary_ = std::move(summary);
    last_use_ = std::chrono::steady_clock::now();
    snapshot_.reset();
    checkpoint_.reset();
    stored_version_ = ++version_;
  }
  changed_.notify_all();
}

absl::Status Session::NotFound() const {
  return absl::NotFoundError(
      absl::StrCat(Named("session", name_), " does not exist; Reset creates it"));
}

}  // namespace fleetloc::server
