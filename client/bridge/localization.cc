#include "client/bridge/localization.h"

#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "client/formats/io/text.h"
#include "proto/names.h"

namespace fleetloc::bridge {
namespace {

constexpr double kOdometryPatienceSeconds = 1;
// How long an input may stay away before it is missed.
constexpr double kMissedAfterSeconds = 2;
// A little under 20 Hz, so that odometry at that rate is not halved by its jitter.
constexpr double kTransformPeriodSeconds = 0.04;
// Two localizers that are this far apart cannot both be right.
constexpr double kDisagreementMetres = 0.5;
constexpr double kDisagreementRadians = 0.2;

bool IsUsable(const Covariance& covariance) {
  const auto is_variance = [](double value) { return value >= 0 && value <= 1e6; };
  return is_variance(covariance.xx) && is_variance(covariance.yy) &&
         is_variance(covariance.yaw_yaw) &&
         covariance.xy * covariance.xy <= covariance.xx * covariance.yy;
}

std::string Rounded(double value) { return absl::StrFormat("%.3f", value); }

}  // namespace

Localization::Localization(const Config& config, const client::Client& client,
                           const Outputs& outputs,
                           std::function<void(const v1::Estimate&)> on_estimate)
    : config_(config),
      outputs_(outputs),
      assembler_({.required = config.params.names}, kOdometryPatienceSeconds),
      correction_(config.limits),
      link_(config, client, std::move(on_estimate)) {
  for (const std::string& topic : config.params.names.scan_topics)
    scan_topics_[config.Resolve(topic)];
}

bool Localization::OnScan(const std::string& topic, formats::LidarType type,
                          const formats::WireReader& message, double now_s) {
  scan_topics_[topic].last_s = now_s;
  return assembler_.AddScan(type, message, now_s);
}

bool Localization::OnTf(bool is_static, const formats::WireReader& message, double now_s) {
  return assembler_.AddTf(message, is_static, now_s);
}

bool Localization::OnOdometry(const formats::WireReader& message, double now_s) {
  return assembler_.AddOdometry(message, now_s);
}

bool Localization::OnInitialPose(const formats::WireReader& message, double now_s) {
  const std::optional<formats::PoseEstimate> given = formats::DecodePoseEstimate(message);
  if (!given) return false;
  if (given->header.frame != config_.params.global_frame) {
    config_.log(absl::StrCat("ignored an initial pose in the frame ",
                             formats::Quoted(given->header.frame), "; it must be in ",
                             formats::Quoted(config_.params.global_frame)));
  } else if (!IsPlausible(given->pose) || !IsUsable(given->covariance)) {
    config_.log("ignored an initial pose whose position, orientation or covariance is not valid");
  } else {
    const Pose pose = ToPose(given->pose);
    config_.log(absl::StrFormat("initial pose %.3f,%.3f,%.3f", pose.x_m, pose.y_m, pose.yaw_rad));
    std::optional<Pose> odom_from_base = assembler_.OdometryAt({given->header.stamp_s, now_s});
    if (!odom_from_base && odometry_) odom_from_base = odometry_->odom_from_base;
    link_.SetPose({pose, given->covariance}, odom_from_base);
  }
  return true;
}

bool Localization::OnMap(const formats::WireReader& message) {
  if (has_map_message_ && config_.params.first_map_only) return true;
  std::optional<v1::OccupancyGrid> grid = formats::DecodeOccupancyGrid(message);
  if (!grid) return false;
  v1::Map map;
  *map.mutable_grid() = *std::move(grid);
  link_.SetMap(std::move(map));
  has_map_message_ = true;
  return true;
}

void Localization::OnEstimate(const v1::Estimate& estimate, double now_s) {
  link_.Answered(now_s);
  correction_.Hear(estimate);
  PublishTransform();
  if (estimate.has_pose()) outputs_.pose.Publish(EncodePose(config_.params.global_frame, estimate));
}

void Localization::Advance(double now_s) {
  link_.Poll(now_s);
  v1::UpdateRequest update;
  while (const std::optional<absl::Status> lacking = assembler_.Next(now_s, update)) {
    if (!lacking->ok()) {
      scan_problem_ = *lacking;
      scan_problem_s_ = now_s;
    } else if (link_.Send(std::exchange(update, {}), correction_.map_from_odom(), now_s)) {
      correction_.TrustNextPlace();
    }
  }
  odometry_ = assembler_.NewestOdometry();
  if (odometry_) correction_.Advance(*odometry_);
  PublishTransform();
}

// It follows the odometry and not the scans, so it goes on through an outage, in the robot's own
// time, whether that is simulated or not.
void Localization::PublishTransform() {
  const std::optional<Pose> map_from_odom = correction_.map_from_odom();
  if (!outputs_.tf || !odometry_ || !map_from_odom) return;
  if (published_stamp_s_ && std::abs(stamp_s() - *published_stamp_s_) < kTransformPeriodSeconds)
    return;
  published_stamp_s_ = stamp_s();
  outputs_.tf->Publish(EncodeTf(stamp_s() + config_.params.transform_tolerance_s,
                                config_.params.global_frame, assembler_.frames()->odom,
                                *map_from_odom));
}

bool Localization::OdometryHasStopped(double now_s) const {
  return odometry_ && now_s - odometry_->moment.arrival_s > kMissedAfterSeconds;
}

std::vector<std::string> Localization::MissingInput(double now_s) const {
  std::vector<std::string> problems;
  for (const auto& [name, topic] : scan_topics_) {
    if (topic.last_s && now_s - *topic.last_s <= kMissedAfterSeconds) continue;
    problems.push_back("no scans on " + name);
    if (!topic.unusable_type.empty()) {
      absl::StrAppend(&problems.back(), ", whose type is ", formats::Quoted(topic.unusable_type),
                      " and not ", formats::kLidarTypeNames);
    }
  }
  if (OdometryHasStopped(now_s)) {
    problems.push_back(absl::StrCat("the odometry from ", assembler_.frames()->odom, " to ",
                                    assembler_.frames()->base, " has stopped"));
  } else if (!scan_problem_.ok() && now_s - scan_problem_s_ < kMissedAfterSeconds) {
    problems.emplace_back(scan_problem_.message());
  }
  if (std::string problem = link_.Problem(now_s); !problem.empty())
    problems.push_back(std::move(problem));
  return problems;
}

std::optional<Pose> Localization::OtherTransform(double now_s) const {
  if (!odometry_) return std::nullopt;
  const auto path =
      assembler_.tree().FindPath(config_.params.global_frame, assembler_.frames()->odom);
  if (!path || path->size() != 1) return std::nullopt;
  const formats::TransformHistory& history = path->front().link->history;
  if (history.empty()) return ToPose(Follow(*path, odometry_->moment));
  if (now_s - history.newest_moment().arrival_s > kMissedAfterSeconds) return std::nullopt;
  return ToPose(path->front().Directed(history.newest()));
}

void Localization::CompareWithOther(const Pose& other, Diagnosis& diagnosis,
                                    std::vector<std::string>& problems) const {
  const std::optional<Pose> own = correction_.map_from_odom();
  if (outputs_.tf) {
    problems.push_back(absl::StrCat("another node publishes ", config_.params.global_frame, " to ",
                                    assembler_.frames()->odom,
                                    " too; stop it, or pass --watch-only"));
  } else if (own) {
    const Pose ours = *own * odometry_->odom_from_base;
    const Pose theirs = other * odometry_->odom_from_base;
    diagnosis.values.emplace_back("disagreement_m", Rounded(Distance(ours, theirs)));
    diagnosis.values.emplace_back("disagreement_rad", Rounded(AngleBetween(ours, theirs)));
    if (Distance(ours, theirs) > kDisagreementMetres ||
        AngleBetween(ours, theirs) > kDisagreementRadians) {
      problems.emplace_back("disagrees with the pose in tf");
    }
  }
}

Diagnosis Localization::Diagnose(double now_s) const {
  const v1::State state = correction_.state();
  const std::string state_name = StateName(state);
  const std::string map = link_.MapOf(correction_.estimate());
  Diagnosis diagnosis = {
      .values = {{"state", state_name},
                 {"findings", FindingNames(correction_.estimate())},
                 {"map", map},
                 {"map_fit", Rounded(correction_.estimate().map_fit())},
                 {"jump_count", absl::StrCat(correction_.estimate().jump_count())},
                 {"since_correction_s", Rounded(correction_.coasted_s())},
                 {"since_correction_m", Rounded(correction_.coasted_m())}}};
  std::vector<std::string> problems = MissingInput(now_s);
  if (correction_.expired()) {
    problems.push_back(absl::StrCat("no correction within ", config_.limits.time_s, " s and ",
                                    config_.limits.distance_m, " m",
                                    outputs_.tf ? ", so the transform has stopped" : ""));
  }
  if (const std::optional<Pose> other = OtherTransform(now_s))
    CompareWithOther(*other, diagnosis, problems);

  if (state == v1::STATE_LOST || !correction_.map_from_odom() || OdometryHasStopped(now_s)) {
    diagnosis.level = Diagnosis::Level::kError;
  } else if (state != v1::STATE_TRACKING || !problems.empty()) {
    diagnosis.level = Diagnosis::Level::kWarn;
  }
  const bool names_floor = config_.maps.size() > 1 && state == v1::STATE_TRACKING;
  diagnosis.message = absl::StrCat(state_name, names_floor ? " on " + map : "",
                                   problems.empty() ? "" : ": ", absl::StrJoin(problems, "; "));
  return diagnosis;
}

}  // namespace fleetloc::bridge
