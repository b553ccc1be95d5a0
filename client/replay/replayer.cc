#include "client/replay/replayer.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/status_macros.h"
#include "proto/convert.h"

namespace fleetloc::replay {
namespace {

v1::ResetRequest Overridden(v1::ResetRequest reset, const Setup& setup) {
  reset.set_session(setup.session);
  std::vector<std::string> maps = setup.maps;
  for (auto&& [map, recorded] : std::views::zip(maps, client::MapsOf(reset))) {
    const auto version = setup.map_by_version.find(recorded);
    if (version != setup.map_by_version.end() && version->second == map) map = recorded;
  }
  client::SetMaps(maps, reset);
  reset.mutable_options()->MergeFrom(setup.options);
  // What an earlier replay taught the session must not change this one.
  reset.mutable_calibration();
  if (setup.seed) reset.set_seed(*setup.seed);
  return reset;
}

std::optional<Pose> FiniteOdometry(const v1::UpdateRequest& update) {
  const Pose odometry = FromProto(update.odometry());
  if (!update.has_odometry() || !std::isfinite(odometry.x_m + odometry.y_m + odometry.yaw_rad)) {
    return std::nullopt;
  }
  return odometry;
}

// Turns the last estimate into one for an update that the server never saw.
void CarryAlong(double stamp_s, const std::optional<Pose>& odometry, v1::Estimate& estimate) {
  // The odometry may be what is wrong with the update.
  constexpr double kLongestStepM = 2;
  estimate.set_stamp_s(stamp_s);
  estimate.clear_diagnostics();
  if (estimate.state() == v1::STATE_TRACKING) estimate.set_state(v1::STATE_ODOMETRY_ONLY);
  if (!odometry || !estimate.has_map_from_odom()) return;
  const Pose moved = FromProto(estimate.map_from_odom()) * *odometry;
  if (Distance(moved, FromProto(estimate.pose())) < kLongestStepM) {
    *estimate.mutable_pose() = ToProto(moved);
  }
}

}  // namespace

Replayer::Replayer(client::Session session, Setup setup, formats::LogReader& log)
    : session_(std::move(session)), setup_(std::move(setup)), log_(&log) {
  row_.estimate.set_state(v1::STATE_SEARCHING);
}

absl::StatusOr<Replayer> Replayer::Start(const client::Client& client, Setup setup,
                                         formats::LogReader& log) {
  v1::RecordedRequest first;
  FLEETLOC_ASSIGN_OR_RETURN(const bool any, log.Next(first));
  if (!any) return absl::InvalidArgumentError("the log holds nothing to replay");

  v1::ResetRequest reset = Overridden(first.reset(), setup);
  if (setup.initial_pose) *reset.mutable_gaussian() = *setup.initial_pose;
  FLEETLOC_ASSIGN_OR_RETURN(client::Session session, client::Session::Start(client, reset));

  Replayer replayer(std::move(session), std::move(setup), log);
  FLEETLOC_RETURN_IF_ERROR(replayer.NoteMapsOf(first.reset()));
  replayer.request_ = std::move(first);
  if (replayer.request_.has_reset()) FLEETLOC_RETURN_IF_ERROR(replayer.Advance());
  return replayer;
}

absl::Status Replayer::Run(const std::function<absl::Status(const Row&)>& on_row) {
  absl::Status status;
  const auto next_update = [&](absl::StatusOr<v1::UpdateResponse>& outcome) {
    status = MakeRow(outcome);
    if (status.ok()) status = on_row(row_);
    if (status.ok()) status = Advance();
    return status.ok() && !ended_ && request_.has_update() ? request_.mutable_update() : nullptr;
  };
  while (status.ok() && !ended_) {
    if (request_.has_update()) {
      session_.UpdateInTurn(*request_.mutable_update(), next_update);
    } else {
      FLEETLOC_RETURN_IF_ERROR(Command());
      status = Advance();
    }
  }
  return status;
}

absl::Status Replayer::Advance() {
  FLEETLOC_ASSIGN_OR_RETURN(const bool more, log_->Next(request_));
  ended_ = !more;
  return absl::OkStatus();
}

absl::Status Replayer::MakeRow(absl::StatusOr<v1::UpdateResponse>& outcome) {
  row_.odom_from_base = FiniteOdometry(request_.update());
  row_.refusal = outcome.status();
  if (outcome.ok()) {
    row_.estimate.Swap(outcome->mutable_estimate());
    const auto version = setup_.map_by_version.find(row_.estimate.map());
    if (version != setup_.map_by_version.end()) row_.estimate.set_map(version->second);
  } else if (absl::IsInvalidArgument(outcome.status())) {
    CarryAlong(request_.update().stamp_s(), row_.odom_from_base, row_.estimate);
  } else {
    return outcome.status();
  }
  return absl::OkStatus();
}

absl::Status Replayer::Command() {
  if (request_.has_kidnap()) return session_.Kidnap(request_.kidnap()).status();
  if (request_.has_set_options()) {
    request_.mutable_set_options()->mutable_options()->MergeFrom(setup_.options);
    return session_.SetOptions(request_.set_options());
  }
  if (!request_.has_reset()) return absl::OkStatus();
  FLEETLOC_RETURN_IF_ERROR(NoteMapsOf(request_.reset()));
  return session_.Reset(Overridden(request_.reset(), setup_));
}

absl::Status Replayer::NoteMapsOf(const v1::ResetRequest& reset) {
  if (reset.map().empty()) return absl::OkStatus();
  const std::vector<std::string> maps = client::MapsOf(reset);
  if (recorded_maps_.empty()) recorded_maps_ = maps;
  if (std::ranges::is_permutation(maps, recorded_maps_)) return absl::OkStatus();
  if (reset.has_filter_state() && maps.size() == recorded_maps_.size()) {
    for (const auto& [now, before] : std::views::zip(maps, recorded_maps_)) {
      missed_a_version_ |= now != before && !setup_.map_by_version.contains(now);
    }
    recorded_maps_ = maps;
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrCat("the recording changes from map '", absl::StrJoin(recorded_maps_, "', '"),
                   "' to '", absl::StrJoin(maps, "', '"),
                   "'; split it at that reset and replay each part on its own map"));
}

}  // namespace fleetloc::replay
