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

absl::StatusOr<std::unique_ptr<LiveFilter>> LiveFilter::Create(v1::ResetRequest start,
                                                               std::shared_ptr<LoadedMap> map,
                                                               Resources& resources) {
  FLEETLOC_ASSIGN_OR_RETURN(Localizer localizer,
                            Localizer::Create(map->prepared, start.options(), start.seed(),
                                              PriorOf(start), resources.lanes));
  if (!start.has_filter_state())
    FLEETLOC_RETURN_IF_ERROR(localizer.SetCalibration(start.calibration()));
  return std::make_unique<LiveFilter>(
      std::move(start), std::move(map), std::move(localizer),
      FlightRecorder(static_cast<size_t>(resources.settings.recorder_kb) << 10));
}

LiveFilter::LiveFilter(v1::ResetRequest start, std::shared_ptr<LoadedMap> map, Localizer localizer,
                       FlightRecorder recorder)
    : start_(std::move(start)),
      map_(std::move(map)),
      localizer_(std::move(localizer)),
      recorder_(std::move(recorder)) {
  start_.clear_prior();
  start_.clear_calibration();
  if (recorder_.NeedsState()) recorder_.Begin(WithState(localizer_.Save()));
}

absl::Status LiveFilter::Track(const v1::UpdateRequest& request, v1::UpdateResponse& response) {
  if (!request.include_stages()) return localizer_.Track(ObservationOf(request));
  Stages stages;
  FLEETLOC_RETURN_IF_ERROR(localizer_.Track(ObservationOf(request), &stages));
  if (stages.predicted.size() > 0) Fill(stages, *response.mutable_stages());
  return absl::OkStatus();
}

void LiveFilter::Conclude(const v1::UpdateRequest& request, v1::UpdateResponse& response) {
  response.set_sequence(request.sequence());
  Fill(localizer_.estimate(), *response.mutable_estimate());
  Record(request);
  if (!request.scans().empty()) VoteOnMap();
}

absl::Status LiveFilter::Kidnap(const v1::KidnapRequest& request) {
  if (request.has_drill()) {
    localizer_.Displace(FromProto(request.drill().offset()));
  } else {
    std::optional<Region> region;
    if (request.carried().has_region()) region = FromProto(request.carried().region());
    FLEETLOC_RETURN_IF_ERROR(localizer_.Carried(region));
  }
  Record(request);
  return absl::OkStatus();
}

void LiveFilter::SetOptions(const v1::SetOptionsRequest& request, const v1::Options& merged) {
  *start_.mutable_options() = merged;
  localizer_.SetOptions(merged);
  Record(request);
}

v1::ResetRequest LiveFilter::Checkpoint() const { return WithState(localizer_.Checkpoint()); }

v1::ResetRequest LiveFilter::WithState(SavedState state) const {
  v1::ResetRequest reset = start_;
  reset.set_filter_state(std::move(state.bytes));
  return reset;
}

template <typename Request>
void LiveFilter::Record(const Request& request) {
  recorder_.Add(request);
  if (recorder_.NeedsState()) recorder_.Begin(WithState(localizer_.Save()));
}

void LiveFilter::VoteOnMap() {
  const Estimate& estimate = localizer_.estimate();
  if (estimate.state != State::kTracking) return;
  const Pose& pose = *estimate.map_from_base;
  if (last_vote_pose_ && Distance(*last_vote_pose_, pose) < kVoteSpacingM) return;
  last_vote_pose_ = pose;
  if (votes_++ % kVotesPerVisit == 0) visit_ = map_->changes.NewVisit();
  map_->changes.Add(pose, localizer_.ClassifyLastScans(), visit_);
}

}  // namespace fleetloc::server
