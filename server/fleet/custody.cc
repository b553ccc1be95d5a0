#include "server/fleet/custody.h"

#include <algorithm>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "core/base/status_macros.h"
#include "core/localizer/footprint.h"
#include "core/options/options.h"
#include "server/base/log.h"
#include "server/base/name.h"
#include "server/fleet/cost.h"
#include "server/fleet/messages.h"
#include "server/fleet/sealed.h"
#include "server/fleet/session_row.h"
#include "server/fleet/validation.h"

namespace fleetloc::server {
namespace {

bool MayDriveOn(const v1::Estimate& estimate) {
  return estimate.state() == v1::STATE_TRACKING || estimate.state() == v1::STATE_ODOMETRY_ONLY;
}

void ShowFloor(const LiveFilter& filter, v1::SessionSummary& summary) {
  summary.set_map(filter.floor().record.name());
  summary.set_map_digest(filter.floor().record.digest());
}

void ShowEstimate(const LiveFilter& filter, v1::SessionSummary& summary) {
  summary.clear_estimate();
  filter.FillEstimate(*summary.mutable_estimate());
  ShowFloor(filter, summary);
}

}  // namespace

Custody::Custody(std::string name, Resources& resources, MapCatalog& maps, Bulletin& bulletin)
    : name_(std::move(name)),
      resources_(resources),
      maps_(maps),
      bulletin_(bulletin),
      reservation_(resources) {}

absl::StatusOr<bool> Custody::Reset(v1::ResetRequest start, std::vector<Floor> floors) {
  FLEETLOC_ASSIGN_OR_RETURN(const Row stored, ReadRow());
  Reconcile(stored);
  // A seed asks for replies that can be repeated.
  if (!start.has_calibration() && !start.has_filter_state() && start.seed() == 0) {
    *start.mutable_calibration() = LatestCalibration(stored);
  }
  Demand demand;
  FLEETLOC_RETURN_IF_ERROR(demand.AddOptions(start.options(), floors.size(), resources_.settings));
  const absl::Cleanup settle = [this] { reservation_.Settle(demand_); };
  // For the new filter, while the old one is still there.
  FLEETLOC_ASSIGN_OR_RETURN(
      const Lease overlap,
      resources_.Borrow(filter_ ? Footprint::Of(start.options(), floors.size()).starting_bytes
                                : 0));
  FLEETLOC_ASSIGN_OR_RETURN(
      std::unique_ptr<LiveFilter> filter,
      StartFilter(start, std::move(floors), start.has_filter_state(), demand));

  v1::SessionSummary summary;
  summary.set_session(name_);
  summary.set_epoch(LastEpoch(stored) + 1);
  ShowEstimate(*filter, summary);
  SetLastRequestToNow(summary);
  // A full state can have megabytes, which every read of the row would bring into memory.
  if (start.has_filter_state()) start = filter->Checkpoint();
  FLEETLOC_RETURN_IF_ERROR(
      Persist(SessionRow({summary, filter->Appendix()}, start, NewGeneration()), stored));
  Install(std::move(filter), demand, std::move(summary));
  return stored.exists();
}

absl::StatusOr<v1::Estimate> Custody::Kidnap(const v1::KidnapRequest& request) {
  FLEETLOC_ASSIGN_OR_RETURN(const Row stored, ReadRow());
  FLEETLOC_RETURN_IF_ERROR(Follow(stored));
  FLEETLOC_RETURN_IF_ERROR(RunFor(filter_->options(), [&] {
    return filter_->Kidnap(
        request, [&](const v1::ResetRequest& state) { return PersistChange(state, stored); });
  }));
  return bulletin_.summary()->estimate();
}

absl::StatusOr<v1::Options> Custody::SetOptions(const v1::Options& changed) {
  FLEETLOC_ASSIGN_OR_RETURN(const Row stored, ReadRow());
  FLEETLOC_RETURN_IF_ERROR(Follow(stored));
  v1::Options merged = filter_->options();
  merged.MergeFrom(changed);
  FLEETLOC_RETURN_IF_ERROR(ValidateOptions(merged));
  Demand demand = demand_;
  FLEETLOC_RETURN_IF_ERROR(
      demand.AddOptions(merged, filter_->floors().size(), resources_.settings));
  const absl::Cleanup settle = [this] { reservation_.Settle(demand_); };
  FLEETLOC_RETURN_IF_ERROR(reservation_.Cover(demand));
  FLEETLOC_RETURN_IF_ERROR(RunFor(merged, [&] {
    return filter_->SetOptions(changed, merged, [&](const v1::ResetRequest& state) {
      return PersistChange(state, stored);
    });
  }));
  demand_ = demand;
  return merged;
}

absl::Status Custody::Delete(absl::Time unless_used_since) {
  FLEETLOC_ASSIGN_OR_RETURN(const Row stored, ReadRow());
  Reconcile(stored);
  if (!stored.exists() && !filter_) return NotFound();
  const v1::SessionSummary summary =
      bulletin_.summary().value_or(HeadOf(stored).value_or(SessionHead()).summary);
  if (LastRequestTime(summary) >= unless_used_since) return absl::AbortedError("it is in use");
  FLEETLOC_RETURN_IF_ERROR(Persist(TombstoneRow(name_, LastEpoch(stored)), stored));
  Unload();
  return absl::OkStatus();
}

absl::StatusOr<v1::GetSessionResponse> Custody::Describe() {
  v1::GetSessionResponse response;
  const absl::StatusOr<Row> row = ReadRow();
  if (row.ok()) Reconcile(*row);
  if (filter_) {
    FollowMaps();
    *response.mutable_summary() = *bulletin_.summary();
    for (const Floor& floor : filter_->floors()) response.add_maps(floor.record.named());
    *response.mutable_options() = filter_->options();
    response.set_seed(filter_->seed());
    *response.mutable_calibration() = filter_->localizer().calibration();
  } else {
    FLEETLOC_RETURN_IF_ERROR(row.status());
    if (!row->exists()) return NotFound();
    FLEETLOC_ASSIGN_OR_RETURN(const SessionHead head, HeadOf(*row));
    *response.mutable_summary() = SummaryToShow(head, maps_);
    for (const stored::Floor& floor : head.appendix.floors()) response.add_maps(floor.named());
    FLEETLOC_ASSIGN_OR_RETURN(const v1::ResetRequest state,
                              Unsealed<v1::ResetRequest>("session", *row, row->body));
    *response.mutable_options() = state.options();
    response.set_seed(state.seed());
    *response.mutable_calibration() = CalibrationOf(state);
  }
  SetIdleTime(*response.mutable_summary());
  return response;
}

absl::Status Custody::Refresh() {
  if (filter_ && !resources_.store->reachable()) return absl::OkStatus();
  const absl::StatusOr<Row> row = ReadRow();
  if (!row.ok()) return filter_ ? absl::OkStatus() : row.status();
  return Follow(*row);
}

void Custody::Recheck() {
  if (!filter_) return;
  const absl::StatusOr<Row> row = ReadRow();
  // A checkpoint will find out, once the store is back.
  row.ok() ? Reconcile(*row) : bulletin_.MarkUnstored();
}

bool Custody::Knows(Generation generation) const {
  return generation == generation_ || generation == found_generation_;
}

std::vector<std::shared_ptr<LoadedMap>> Custody::FollowMaps() {
  const uint64_t map_changes = maps_.change_count();
  if (!filter_ || map_changes == followed_map_changes_) return {};
  std::vector<std::shared_ptr<LoadedMap>> unready;
  for (size_t floor = 0; floor < filter_->floors().size(); ++floor) {
    const std::optional<PresentMap> next = NextVersion(filter_->floors()[floor].record, maps_);
    if (!next) continue;
    if (!next->loaded->IsReadyFor(filter_->options()) ||
        !filter_->MoveTo(floor, next->loaded).ok()) {
      unready.push_back(next->loaded);
      continue;
    }
    bulletin_.SetNeededDigests(filter_->NeededDigests());
    // A server that has only restored the session must not take it from its owner.
    bulletin_.NoteMove(filter_->floor().record, /*must_be_stored=*/is_owner_);
    if (is_owner_) resources_.checkpoint_is_urgent = true;
  }
  if (unready.empty()) {
    followed_map_changes_ = map_changes;
  } else {
    resources_.sessions_may_lag = true;
  }
  return unready;
}

std::optional<Checkpoint> Custody::TakeCheckpoint() const {
  // Otherwise a session that was only restored would be taken from its owner.
  if (!filter_ || bulletin_.is_stored()) return std::nullopt;
  bulletin_.SetNeededDigests(filter_->NeededDigests());
  return Checkpoint{{*bulletin_.summary(), filter_->Appendix()},
                    filter_->Checkpoint(),
                    generation_,
                    found_generation_,
                    bulletin_.version()};
}

void Custody::WriteCheckpoint() const {
  const std::optional<Checkpoint> checkpoint = TakeCheckpoint();
  if (!checkpoint) return;
  const Write write = checkpoint->AsWrite();
  resources_.store->Commit(Table::kSessions, {&write, 1}, Durability::kSurvivesCrash).IgnoreError();
}

bool Custody::FollowsOn(const v1::UpdateRequest& request) const {
  // No proxy moves a robot away and back in less than this.
  constexpr absl::Duration kShortestAbsence = absl::Seconds(1);
  return filter_ && request.epoch() == epoch_ &&
         (request.sequence() <= last_reply_.sequence() + 1 ||
          absl::Now() - last_request_time_ < kShortestAbsence);
}

bool Custody::was_tracked() const {
  // A robot is not put among the lost ones for a moment's doubt.
  constexpr std::chrono::seconds kMoment(5);
  return MayDriveOn(last_reply_.estimate()) ||
         (last_tracked_ && Clock::now() - *last_tracked_ < kMoment);
}

absl::Status Custody::CheckOrder(const v1::UpdateRequest& request) const {
  if (request.epoch() != epoch_) {
    return absl::FailedPreconditionError(absl::StrCat("epoch is ", request.epoch(), ", but ",
                                                      Named("session", name_),
                                                      " was last reset with epoch ", epoch_));
  }
  if (request.sequence() < last_reply_.sequence()) {
    return absl::AbortedError(absl::StrCat("sequence is ", request.sequence(), ", but ",
                                           Named("session", name_), " is already at ",
                                           last_reply_.sequence()));
  }
  return absl::OkStatus();
}

absl::Status Custody::ReserveForUpdate(int64_t request_bytes, int64_t stage_particles) {
  Demand demand = demand_;
  demand.AddUpdate(request_bytes, stage_particles);
  FLEETLOC_RETURN_IF_ERROR(reservation_.Cover(demand));
  demand_ = demand;
  return absl::OkStatus();
}

void Custody::Publish(const v1::UpdateResponse& reply) {
  last_reply_ = reply;
  last_request_time_ = absl::Now();
  if (MayDriveOn(reply.estimate())) last_tracked_ = Clock::now();
  is_owner_ = true;
  bulletin_.Publish(reply.sequence(), reply.estimate(), filter_->floor().record);
}

absl::StatusOr<Row> Custody::ReadRow() const {
  return resources_.store->Get(Table::kSessions, name_);
}

void Custody::Reconcile(const Row& row) {
  if (!filter_) return;
  // Epochs only rise, and a deleted session leaves a tombstone.
  if (EpochOf(row).value_or(epoch_) < epoch_) {
    Log(LogLevel::kError, "the store has lost a session; writing it back", {{"session", name_}});
    found_generation_ = row.generation;
    bulletin_.MarkUnstored();
    resources_.checkpoint_is_urgent = true;
  } else if (!IsCurrent(row)) {
    Log(LogLevel::kInfo, "session taken over or deleted elsewhere", {{"session", name_}});
    Unload();
  }
}

bool Custody::IsCurrent(const Row& row) const {
  if (row.generation == generation_) return true;
  if (row.generation != found_generation_) return false;
  // This server has not written yet, and the earlier owner may have gone on.
  const absl::StatusOr<SessionHead> stored = HeadOf(row);
  return !stored.ok() || stored->summary.sequence() <= last_reply_.sequence();
}

absl::Status Custody::Follow(const Row& row) {
  Reconcile(row);
  if (filter_) return absl::OkStatus();
  return row.exists() ? Restore(row) : NotFound();
}

absl::Status Custody::Restore(const Row& row) {
  FLEETLOC_ASSIGN_OR_RETURN(SessionHead head, HeadOf(row));
  FLEETLOC_ASSIGN_OR_RETURN(const v1::ResetRequest state,
                            Unsealed<v1::ResetRequest>("session", row, row.body));
  const absl::Cleanup settle = [this] { reservation_.Settle(demand_); };
  Demand demand;
  absl::StatusOr<std::unique_ptr<LiveFilter>> filter = RestartFilter(state, head.appendix, demand);
  if (absl::IsInvalidArgument(filter.status())) {
    return absl::DataLossError(absl::StrCat("cannot restore ", Named("session", name_), ": ",
                                            filter.status().message(), "; reset it"));
  }
  FLEETLOC_RETURN_IF_ERROR(filter.status());
  found_generation_ = row.generation;
  generation_ = NewGeneration();
  is_owner_ = false;
  // It may have come back on a later version than it was stored with.
  ShowFloor(**filter, head.summary);
  Install(*std::move(filter), demand, std::move(head.summary));
  Log(LogLevel::kDebug, "session restored", {{"session", name_}});
  return absl::OkStatus();
}

uint64_t Custody::LastEpoch(const Row& row) const {
  // The clock is far ahead of any count of resets that a damaged row can have held.
  return std::max<uint64_t>(epoch_, EpochOf(row).value_or(absl::ToUnixMillis(absl::Now())));
}

v1::Calibration Custody::LatestCalibration(const Row& row) const {
  if (filter_) return filter_->localizer().calibration();
  if (!row.exists()) return {};
  // A reset is the cure for a damaged row.
  const auto state = Unsealed<v1::ResetRequest>("session", row, row.body);
  return state.ok() ? CalibrationOf(*state) : v1::Calibration();
}

absl::StatusOr<std::unique_ptr<LiveFilter>> Custody::RestartFilter(
    const v1::ResetRequest& state, const stored::SessionAppendix& appendix, Demand& demand) {
  FLEETLOC_RETURN_IF_ERROR(Validate(state));
  FLEETLOC_RETURN_IF_ERROR(
      demand.AddOptions(state.options(), appendix.floors_size(), resources_.settings));
  std::vector<Floor> floors;
  for (const stored::Floor& record : appendix.floors()) {
    FLEETLOC_ASSIGN_OR_RETURN(floors.emplace_back(), ReopenFloor(record, maps_));
  }
  return StartFilter(state, std::move(floors), appendix.is_replay(), demand);
}

absl::StatusOr<std::unique_ptr<LiveFilter>> Custody::StartFilter(const v1::ResetRequest& start,
                                                                 std::vector<Floor> floors,
                                                                 bool is_replay,
                                                                 const Demand& demand) {
  FLEETLOC_RETURN_IF_ERROR(reservation_.Cover(demand));
  std::unique_ptr<LiveFilter> filter;
  FLEETLOC_RETURN_IF_ERROR(RunFor(start.options(), [&]() -> absl::Status {
    FLEETLOC_ASSIGN_OR_RETURN(filter,
                              LiveFilter::Create(start, std::move(floors), is_replay, resources_));
    return absl::OkStatus();
  }));
  return filter;
}

absl::Status Custody::RunFor(const v1::Options& options, absl::FunctionRef<absl::Status()> task) {
  if (EffortToStart(options).kind == Effort::Kind::kLight) return task();
  absl::Status status;
  resources_.lanes.heavy.Run([&] { status = task(); });
  return status;
}

absl::Status Custody::Persist(Row row, const Row& replaced) {
  Write write{std::move(row), replaced.generation};
  absl::Status status = resources_.store->Put(Table::kSessions, write);
  if (absl::IsUnavailable(status) && filter_ && replaced.generation != generation_) {
    // The other writer may have been this server's own first checkpoint.
    write.replaces = generation_;
    status = resources_.store->Put(Table::kSessions, write);
  }
  FLEETLOC_RETURN_IF_ERROR(status);
  generation_ = found_generation_ = write.row.generation;
  is_owner_ = true;
  return absl::OkStatus();
}

absl::Status Custody::PersistChange(const v1::ResetRequest& state, const Row& replaced) {
  SessionHead head{*bulletin_.summary(), filter_->Appendix()};
  ShowEstimate(*filter_, head.summary);
  SetLastRequestToNow(head.summary);
  FLEETLOC_RETURN_IF_ERROR(Persist(SessionRow(head, state, NewGeneration()), replaced));
  bulletin_.Publish(head.summary.sequence(), head.summary.estimate(), filter_->floor().record);
  return absl::OkStatus();
}

void Custody::Install(std::unique_ptr<LiveFilter> filter, const Demand& demand,
                      std::optional<v1::SessionSummary> summary) {
  const v1::SessionSummary& known = summary ? *summary : v1::SessionSummary::default_instance();
  if (filter_) filter_->FinishPass();
  filter_ = std::move(filter);
  epoch_ = known.epoch();
  last_request_time_ = LastRequestTime(known);
  last_tracked_.reset();
  last_reply_ = {};
  last_reply_.set_sequence(known.sequence());
  *last_reply_.mutable_estimate() = known.estimate();
  bulletin_.Replace(std::move(summary));
  bulletin_.SetNeededDigests(filter_ ? filter_->NeededDigests() : std::set<std::string>());
  reservation_.Settle(demand_ = demand);
  // A version may have come since its floors were opened.
  followed_map_changes_ = 0;
  FollowMaps();
}

absl::Status Custody::NotFound() const {
  return absl::NotFoundError(
      absl::StrCat(Named("session", name_), " does not exist; Reset creates it"));
}

}  // namespace fleetloc::server
