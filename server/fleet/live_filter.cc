#include "server/fleet/live_filter.h"

#include <utility>

#include "core/base/status_macros.h"
#include "proto/convert.h"
#include "server/fleet/messages.h"

namespace fleetloc::server {
namespace {

// Votes go by distance, so that a robot that waits in front of a person does not pile them up.
constexpr double kVoteSpacingM = 1;
// As far as a robot drives while it has one patch in view.
constexpr int kVotesPerVisit = 16;

}  // namespace

absl::StatusOr<std::unique_ptr<LiveFilter>> LiveFilter::Create(const v1::ResetRequest& start,
                                                               std::shared_ptr<LoadedMap> map,
                                                               Resources& resources) {
  std::unique_ptr<LiveFilter> filter(new LiveFilter(start, std::move(map), resources));
  FLEETLOC_ASSIGN_OR_RETURN(filter->scan_table_memory_,
                            filter->map_->ReserveScanTable(start.options()));
  FLEETLOC_RETURN_IF_ERROR(filter->StartFrom(PriorOf(start)));
  if (!start.has_filter_state()) {
    FLEETLOC_RETURN_IF_ERROR(filter->localizer_->SetCalibration(start.calibration()));
  }
  filter->RestartRecording();
  return filter;
}

LiveFilter::LiveFilter(const v1::ResetRequest& start, std::shared_ptr<LoadedMap> map,
                       Resources& resources)
    : map_(std::move(map)),
      threads_(resources.lanes),
      recorder_(resources.settings.recorder_bytes()) {
  start_.set_session(start.session());
  start_.set_map(start.map());
  start_.set_seed(start.seed());
  *start_.mutable_options() = start.options();
}

absl::Status LiveFilter::StartFrom(const Prior& prior) {
  FLEETLOC_ASSIGN_OR_RETURN(localizer_,
                            Localizer::Create(map_->prepared, options(), seed(), prior, threads_));
  return absl::OkStatus();
}

absl::Status LiveFilter::Track(const v1::UpdateRequest& request, v1::UpdateResponse& response,
                               const Interrupted& interrupted) {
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
  Fill(localizer_->estimate(), *response.mutable_estimate());
  if (!request.scans().empty()) VoteOnMap();
}

absl::Status LiveFilter::Kidnap(const v1::KidnapRequest& request, Storer store) {
  const SavedState before = localizer_->Save();
  if (request.has_drill()) {
    localizer_->Displace(FromProto(request.drill().offset()));
  } else {
    std::optional<Region> region;
    if (request.carried().has_region()) region = FromProto(request.carried().region());
    FLEETLOC_RETURN_IF_ERROR(localizer_->Carried(region));
  }
  if (absl::Status stored = store(Checkpoint(), localizer_->estimate()); !stored.ok()) {
    FLEETLOC_RETURN_IF_ERROR(StartFrom(before));
    return stored;
  }
  Record(request);
  return absl::OkStatus();
}

absl::Status LiveFilter::SetOptions(const v1::Options& changed, const v1::Options& merged,
                                    Storer store) {
  FLEETLOC_ASSIGN_OR_RETURN(auto scan_table_memory, map_->ReserveScanTable(merged));
  v1::ResetRequest state = Checkpoint();
  *state.mutable_options() = merged;
  FLEETLOC_RETURN_IF_ERROR(store(state, localizer_->estimate()));
  *start_.mutable_options() = merged;
  localizer_->SetOptions(merged);
  scan_table_memory_ = std::move(scan_table_memory);

  v1::SetOptionsRequest request;
  request.set_session(start_.session());
  *request.mutable_options() = changed;
  Record(request);
  return absl::OkStatus();
}

v1::ResetRequest LiveFilter::Checkpoint() const { return WithState(localizer_->Checkpoint()); }

v1::ResetRequest LiveFilter::WithState(SavedState state) const {
  v1::ResetRequest reset = start_;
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

void LiveFilter::VoteOnMap() {
  const Estimate& estimate = localizer_->estimate();
  if (estimate.state != State::kTracking) return;
  const Pose& pose = *estimate.map_from_base;
  if (last_vote_pose_ && Distance(*last_vote_pose_, pose) < kVoteSpacingM) return;
  last_vote_pose_ = pose;
  if (votes_++ % kVotesPerVisit == 0) visit_ = map_->changes.NewVisit();
  map_->changes.Add(pose, localizer_->ClassifyLastScans(), visit_);
}

}  // namespace fleetloc::server
