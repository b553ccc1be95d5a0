#include "client/bridge/server_link.h"

#include <chrono>
#include <utility>

#include "absl/strings/str_cat.h"
#include "proto/convert.h"

namespace fleetloc::bridge {
namespace {

constexpr size_t kMaxOutbox = 4;
// After this long without an answer, only the newest update matters.
constexpr double kBacklogSeconds = 0.2;
constexpr double kSilenceSeconds = 2;
constexpr double kRetrySeconds = 1;

}  // namespace

ServerLink::ServerLink(const Config& config, client::Client client,
                       std::function<void(const v1::Estimate&)> on_estimate)
    : config_(config),
      client_(std::move(client)),
      on_estimate_(std::move(on_estimate)),
      must_prepare_(!config.map_on_server.empty()) {
  if (config.map) SetMap(*config.map);
  if (const std::optional<v1::GaussianPrior>& prior = config.params.initial_pose) {
    SetPose({FromProto(prior->mean()), FromProto(prior->covariance())}, std::nullopt);
  }
}

void ServerLink::SetMap(v1::Map map) {
  map_ = std::make_shared<const v1::Map>(std::move(map));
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
  preparing_ = std::async(std::launch::async, [&config = config_, client = client_, map = map_] {
    Prepared prepared = {map, config.map_on_server};
    if (map) {
      prepared.name = config.serve_map(*map);
    } else if (const auto found = client.DescribeMap(config.map_on_server); !found.ok()) {
      prepared.name = found.status();
    }
    if (!prepared.name.ok()) return prepared;
    v1::GetBeliefRequest request;
    request.set_session(config.session);
    const absl::StatusOr<v1::Belief> belief = client.GetBelief(request);
    if (belief.ok() && belief->map() == *prepared.name &&
        belief->estimate().state() == v1::STATE_TRACKING) {
      prepared.last_pose = FromProto(belief->estimate().pose());
    }
    return prepared;
  });
}

void ServerLink::Adopt(const Prepared& prepared) {
  if (prepared.map != map_) return;
  preparation_ = prepared.name.status();
  must_prepare_ = !preparation_.ok();
  if (!preparation_.ok() || *prepared.name == map_name_) return;
  map_name_ = *prepared.name;
  must_restart_ = true;
  if (!tracker_ && !given_pose_ && prepared.last_pose)
    given_pose_ = GivenPose{{*prepared.last_pose}};
}

bool ServerLink::Restart(const Pose& odom_from_base, const std::optional<Pose>& map_from_odom) {
  v1::ResetRequest reset;
  reset.set_session(config_.session);
  reset.set_map(map_name_);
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
  if (map_name_.empty() || awaits_map) return false;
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

std::string ServerLink::Problem(double now_s) const {
  if (!map_ && config_.map_on_server.empty()) {
    return absl::StrCat("no map on ", config_.Resolve(config_.params.map_topic));
  }
  const absl::Status status = preparation_.ok() && tracker_ ? tracker_->status() : preparation_;
  const bool silent = unanswered_since_s_ && now_s - *unanswered_since_s_ > kSilenceSeconds;
  if (!status.ok() && !client::IsTransient(status)) {
    return absl::StrCat("the server refuses: ", status.message());
  }
  if (silent || !status.ok()) return "the server does not answer";
  return map_name_.empty() ? "the map is being loaded" : "";
}

}  // namespace fleetloc::bridge
