#include "client/bridge/server_link.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/sdk/session.h"
#include "core/base/status_macros.h"
#include "proto/convert.h"

namespace fleetloc::bridge {
namespace {

constexpr size_t kMaxOutbox = 4;
// After this long without an answer, only the newest update matters.
constexpr double kBacklogSeconds = 0.2;
constexpr double kSilenceSeconds = 2;
constexpr double kRetrySeconds = 1;

// Makes sure that the server has the maps, and returns their names there.
absl::StatusOr<std::vector<std::string>> ServeMaps(const std::vector<MapSource>& maps,
                                                   const Config& config,
                                                   const client::Client& client) {
  std::vector<std::string> names;
  for (const MapSource& map : maps) {
    std::string& name = names.emplace_back(map.label);
    if (map.content) {
      FLEETLOC_ASSIGN_OR_RETURN(name, config.serve_map(*map.content));
    } else {
      FLEETLOC_RETURN_IF_ERROR(client.DescribeMap(name).status());
    }
  }
  return names;
}

}  // namespace

ServerLink::ServerLink(const Config& config, client::Client client,
                       std::function<void(const v1::Estimate&)> on_estimate)
    : config_(config),
      client_(std::move(client)),
      on_estimate_(std::move(on_estimate)),
      maps_(config.maps),
      must_prepare_(!maps_.empty()) {
  if (const std::optional<v1::GaussianPrior>& prior = config.params.initial_pose) {
    SetPose({FromProto(prior->mean()), FromProto(prior->covariance())}, std::nullopt);
  }
}

void ServerLink::SetMap(v1::Map map) {
  maps_ = {{.content = std::make_shared<const v1::Map>(std::move(map))}};
  must_prepare_ = true;
  next_preparation_s_ = 0;
}

void ServerLink::SetPose(const GaussianPose& pose, const std::optional<Pose>& odom_from_base) {
  given_pose_ = {pose, odom_from_base};
  must_restart_ = true;
}

void ServerLink::Poll(double now_s) {
  if (preparing_.valid()) {
    if (preparing_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return;
    Adopt(preparing_.get());
    next_preparation_s_ = preparation_.ok() && must_prepare_ ? now_s : now_s + kRetrySeconds;
  }
  // The server has lost its store, or someone has deleted the map.
  const bool map_is_gone = tracker_ && absl::IsNotFound(tracker_->status());
  if ((must_prepare_ || map_is_gone) && now_s >= next_preparation_s_) StartPreparing();
}

void ServerLink::StartPreparing() {
  must_prepare_ = false;
  preparing_ = std::async(std::launch::async, [&config = config_, client = client_, maps = maps_] {
    Prepared prepared = {maps, ServeMaps(maps, config, client)};
    if (!prepared.names.ok()) return prepared;
    v1::GetBeliefRequest request;
    request.set_session(config.session);
    const absl::StatusOr<v1::Belief> belief = client.GetBelief(request);
    if (belief.ok() && std::ranges::contains(*prepared.names, belief->map()) &&
        belief->estimate().state() == v1::STATE_TRACKING) {
      prepared.last_pose = FromProto(belief->estimate().pose());
    }
    return prepared;
  });
}

void ServerLink::Adopt(const Prepared& prepared) {
  if (prepared.maps != maps_) return;
  preparation_ = prepared.names.status();
  must_prepare_ = !preparation_.ok();
  if (!preparation_.ok() || *prepared.names == map_names_) return;
  map_names_ = *prepared.names;
  must_restart_ = true;
  if (!tracker_ && !given_pose_ && prepared.last_pose)
    given_pose_ = GivenPose{{*prepared.last_pose}};
}

bool ServerLink::Restart(const Pose& odom_from_base, const std::optional<Pose>& map_from_odom) {
  v1::ResetRequest reset;
  reset.set_session(config_.session);
  client::SetMaps(map_names_, reset);
  reset.set_seed(config_.params.seed.value_or(0));
  *reset.mutable_options() = config_.params.options;
  if (const std::optional<GivenPose> given = std::exchange(given_pose_, std::nullopt)) {
    const Pose since =
        given->odom_from_base ? Between(*given->odom_from_base, odom_from_base) : Pose();
    *reset.mutable_gaussian()->mutable_mean() = ToProto(given->pose.mean * since);
    *reset.mutable_gaussian()->mutable_covariance() = ToProto(given->pose.covariance);
  } else if (map_from_odom) {
    *reset.mutable_gaussian()->mutable_mean() = ToProto(*map_from_odom * odom_from_base);
  }
  must_restart_ = false;
  outbox_.clear();
  unanswered_since_s_.reset();
  if (tracker_) {
    tracker_->Reset(reset);
  } else {
    tracker_.emplace(client_, reset, client::TrackerConfig{.on_estimate = on_estimate_});
  }
  return reset.has_gaussian();
}

bool ServerLink::Send(v1::UpdateRequest update, const std::optional<Pose>& map_from_odom,
                      double now_s) {
  // A pose that follows a new map is meant for that map.
  const bool awaits_map = must_restart_ && (must_prepare_ || preparing_.valid());
  if (map_names_.empty() || awaits_map) return false;
  const bool given = must_restart_ && Restart(FromProto(update.odometry()), map_from_odom);

  const bool backlog = unanswered_since_s_ && now_s - *unanswered_since_s_ > kBacklogSeconds;
  if (backlog) outbox_.clear();
  if (outbox_.size() == kMaxOutbox) outbox_.pop_front();
  outbox_.push_back(std::move(update));
  if (backlog || !unanswered_since_s_) SubmitNext(now_s);
  return given;
}

void ServerLink::Answered(double now_s) {
  unanswered_since_s_.reset();
  if (!outbox_.empty()) SubmitNext(now_s);
}

void ServerLink::SubmitNext(double now_s) {
  // It fails only without odometry, which Send requires.
  tracker_->Submit(std::move(outbox_.front())).IgnoreError();
  outbox_.pop_front();
  if (!unanswered_since_s_) unanswered_since_s_ = now_s;
}

std::string ServerLink::MapOf(const v1::Estimate& estimate) const {
  if (map_names_.size() == 1) return map_names_.front();
  if (!estimate.has_pose()) return "";
  const auto name = std::ranges::find(map_names_, estimate.map());
  return name == map_names_.end() ? estimate.map() : maps_[name - map_names_.begin()].label;
}

std::string ServerLink::Problem(double now_s) const {
  if (maps_.empty()) {
    return absl::StrCat("no map on ", config_.Resolve(config_.params.map_topic));
  }
  const absl::Status status = preparation_.ok() && tracker_ ? tracker_->status() : preparation_;
  const bool silent = unanswered_since_s_ && now_s - *unanswered_since_s_ > kSilenceSeconds;
  if (!status.ok() && !client::IsTransient(status)) {
    return absl::StrCat("the server refuses: ", status.message());
  }
  if (silent || !status.ok()) return "the server does not answer";
  return map_names_.empty() ? "the map is being loaded" : "";
}

}  // namespace fleetloc::bridge
