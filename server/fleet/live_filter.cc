#include "server/fleet/live_filter.h"

#include <utility>

#include "core/base/status_macros.h"
#include "proto/convert.h"
#include "server/fleet/messages.h"

namespace fleetloc::server {

absl::StatusOr<std::unique_ptr<LiveFilter>> LiveFilter::Create(const v1::ResetRequest& start,
                                                               std::vector<Floor> floors,
                                                               bool is_replay,
                                                               Resources& resources) {
  std::unique_ptr<LiveFilter> filter(
      new LiveFilter(start, std::move(floors), is_replay, resources));
  FLEETLOC_ASSIGN_OR_RETURN(filter->scan_tables_, filter->ReserveScanTables(start.options()));
  FLEETLOC_RETURN_IF_ERROR(filter->StartFrom(PriorOf(start)));
  if (!start.has_filter_state()) {
    FLEETLOC_RETURN_IF_ERROR(filter->localizer_->SetCalibration(start.calibration()));
  }
  filter->RestartRecording();
  return filter;
}

LiveFilter::LiveFilter(const v1::ResetRequest& start, std::vector<Floor> floors, bool is_replay,
                       Resources& resources)
    : floors_(std::move(floors)),
      is_replay_(is_replay),
      threads_(resources.lanes),
      recorder_(resources.settings.recorder_bytes()) {
  start_.set_session(start.session());
  start_.set_seed(start.seed());
  *start_.mutable_options() = start.options();
  if (resources.settings.gather_evidence && !is_replay) {
    lookout_.emplace(start.session(), floors_, resources.passes);
  }
}

absl::StatusOr<LiveFilter::TableShares> LiveFilter::ReserveScanTables(
    const v1::Options& options) const {
  TableShares shares;
  for (const Floor& each : floors_) {
    FLEETLOC_ASSIGN_OR_RETURN(shares.emplace_back(), each.map->ReserveScanTable(options));
  }
  return shares;
}

absl::Status LiveFilter::StartFrom(const Prior& prior) {
  std::vector<std::shared_ptr<const PreparedMap>> maps;
  maps.reserve(floors_.size());
  for (const Floor& each : floors_) maps.push_back(each.map->prepared);
  FLEETLOC_ASSIGN_OR_RETURN(localizer_,
                            Localizer::Create(std::move(maps), options(), seed(), prior, threads_));
  return absl::OkStatus();
}

absl::Status LiveFilter::Track(const v1::UpdateRequest& request, v1::UpdateResponse& response,
                               const Interrupted& interrupted) {
  RecordMove();
  const SavedState before = interrupted ? localizer_->Checkpoint() : SavedState();
  Stages stages;
  threads_.interrupted = interrupted;
  absl::Status status =
      localizer_->Track(ObservationOf(request), request.include_stages() ? &stages : nullptr);
  threads_.interrupted = nullptr;
  if (absl::IsCancelled(status)) {
    FLEETLOC_RETURN_IF_ERROR(StartFrom(before));
    RestartRecording();
  }
  if (status.ok() && stages.predicted.size() > 0) Fill(stages, *response.mutable_stages());
  return status;
}

void LiveFilter::Search(const Interrupted& interrupted) {
  threads_.interrupted = interrupted;
  search_was_cut_ = !localizer_->Search();
  threads_.interrupted = nullptr;
}

void LiveFilter::Conclude(const v1::UpdateRequest& request, v1::UpdateResponse& response) {
  if (localizer_->NeedsSearch()) {
    localizer_->SkipSearch();
    v1::UpdateRequest as_served = request;
    as_served.set_skip_search(true);
    std::exchange(search_was_cut_, false) ? RestartRecording() : Record(as_served);
  } else {
    Record(request);
  }
  response.set_sequence(request.sequence());
  FillEstimate(*response.mutable_estimate());
  if (lookout_) lookout_->Observe(*localizer_);
}

absl::Status LiveFilter::Kidnap(const v1::KidnapRequest& request, Storer store) {
  RecordMove();
  const SavedState before = localizer_->Save();
  if (request.has_drill()) {
    localizer_->Displace(FromProto(request.drill().offset()));
  } else {
    std::optional<Region> region;
    if (request.carried().has_region()) region = FromProto(request.carried().region());
    FLEETLOC_RETURN_IF_ERROR(localizer_->Carried(region));
  }
  if (absl::Status stored = store(Checkpoint()); !stored.ok()) {
    FLEETLOC_RETURN_IF_ERROR(StartFrom(before));
    return stored;
  }
  if (lookout_ && request.has_drill()) lookout_->LookAway();
  Record(request);
  return absl::OkStatus();
}

absl::Status LiveFilter::SetOptions(const v1::Options& changed, const v1::Options& merged,
                                    Storer store) {
  FLEETLOC_ASSIGN_OR_RETURN(TableShares scan_tables, ReserveScanTables(merged));
  RecordMove();
  v1::ResetRequest state = Checkpoint();
  *state.mutable_options() = merged;
  FLEETLOC_RETURN_IF_ERROR(store(state));
  *start_.mutable_options() = merged;
  localizer_->SetOptions(merged);
  scan_tables_ = std::move(scan_tables);

  v1::SetOptionsRequest request;
  request.set_session(start_.session());
  *request.mutable_options() = changed;
  Record(request);
  return absl::OkStatus();
}

absl::Status LiveFilter::MoveTo(size_t floor, std::shared_ptr<LoadedMap> version) {
  FLEETLOC_ASSIGN_OR_RETURN(auto scan_table, version->ReserveScanTable(options()));
  localizer_->SetMap(floor, version->prepared);
  scan_tables_[floor] = std::move(scan_table);
  floors_[floor].record.set_digest(version->digest);
  floors_[floor].map = std::move(version);
  has_moved_ = true;
  return absl::OkStatus();
}

void LiveFilter::FinishPass() {
  if (lookout_) lookout_->Finish();
}

v1::ResetRequest LiveFilter::Checkpoint() const { return WithState(localizer_->Checkpoint()); }

stored::SessionAppendix LiveFilter::Appendix() const {
  stored::SessionAppendix appendix;
  for (const Floor& each : floors_) *appendix.add_floors() = each.record;
  for (const std::string& digest : NeededDigests()) appendix.add_needed_digests(digest);
  appendix.set_is_replay(is_replay_);
  return appendix;
}

std::set<std::string> LiveFilter::NeededDigests() const {
  std::set<std::string> digests = recorder_.digests();
  for (const Floor& each : floors_) digests.insert(each.record.digest());
  return digests;
}

void LiveFilter::FillEstimate(v1::Estimate& message) const {
  Fill(localizer_->estimate(), message);
  message.set_map(floor().record.named());
}

double LiveFilter::free_area_m2() const {
  double area_m2 = 0;
  for (const Floor& each : floors_) area_m2 += each.map->prepared->free_area_m2();
  return area_m2;
}

v1::ResetRequest LiveFilter::WithState(SavedState state) const {
  v1::ResetRequest reset = start_;
  reset.set_map(floors_.front().record.digest());
  for (const Floor& other : std::span(floors_).subspan(1)) {
    reset.add_other_maps(other.record.digest());
  }
  reset.set_filter_state(std::move(state.bytes));
  return reset;
}

template <typename Request>
void LiveFilter::Record(const Request& request) {
  recorder_.Add(request);
  if (recorder_.NeedsState()) recorder_.Begin(WithState(localizer_->Save()));
}

void LiveFilter::RestartRecording() {
  recorder_.Clear();
  if (recorder_.NeedsState()) recorder_.Begin(WithState(localizer_->Save()));
}

// Not before a request follows, so that an idle robot's recording outlasts any number of versions.
void LiveFilter::RecordMove() {
  if (std::exchange(has_moved_, false)) recorder_.Add(WithState(localizer_->Save()));
}

}  // namespace fleetloc::server
