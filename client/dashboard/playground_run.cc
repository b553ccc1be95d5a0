#include "client/dashboard/playground_run.h"

#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "client/dashboard/shown_belief.h"
#include "client/scenarios/messages.h"
#include "core/base/status_macros.h"
#include "proto/convert.h"

namespace fleetloc::dashboard {
namespace {

constexpr double kTickS = 0.1;
// A robot that stands before a wall never passes the motion gate.
constexpr int kMaxTicksForStages = 30;
// In metres and in radians per second.
constexpr double kMaxSpeed = 5;
// A kidnap that lands nearer than this would look like nothing.
constexpr double kMinKidnapM = 3;

void SetGaussian(const GaussianPose& gaussian, v1::GaussianPrior& message) {
  *message.mutable_mean() = ToProto(gaussian.mean);
  *message.mutable_covariance() = ToProto(gaussian.covariance);
}

absl::Status CheckDrive(const v1::Twist& drive) {
  for (const double speed : {drive.forward_m_s(), drive.left_m_s(), drive.turn_rad_s()}) {
    if (std::abs(speed) <= kMaxSpeed) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("drive has a speed of ", speed, "; the limit is ", kMaxSpeed));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::shared_ptr<PlaygroundRun>> PlaygroundRun::Start(const client::Client& client,
                                                                    const sim::Scenario& scenario,
                                                                    v1::ResetRequest reset,
                                                                    bool pose_known) {
  GaussianPose prior = GaussianOver(scenario.start_region.value_or(scenario.world.bounds));
  if (pose_known) {
    prior = {sim::PoseOnTour(scenario.world, 0), Covariance::FromSigmas(0.1, 0.02)};
    SetGaussian(prior, *reset.mutable_gaussian());
  } else if (scenario.start_region) {
    *reset.mutable_region() = ToProto(*scenario.start_region);
  }
  FLEETLOC_ASSIGN_OR_RETURN(client::Session session, client::Session::Start(client, reset));
  return std::make_shared<PlaygroundRun>(client, std::move(session), scenario, reset.seed(), prior);
}

PlaygroundRun::PlaygroundRun(client::Client client, client::Session session,
                             const sim::Scenario& scenario, uint64_t seed,
                             const GaussianPose& prior)
    : client_(std::move(client)),
      scenario_(scenario),
      session_(std::move(session)),
      robot_(scenario.world, scenario.robot, sim::PoseOnTour(scenario.world, 0), seed),
      kidnapper_(~seed) {
  if (scenario.robot.landmark_sensor) ekf_.emplace(scenario.map.landmarks, prior);
}

// The dashboard's own calls are cancelled by the time that it ends its runs.
PlaygroundRun::~PlaygroundRun() {
  client_.WithStop({}).DeleteSession(session_.name()).IgnoreError();
}

absl::StatusOr<web::Frame> PlaygroundRun::FirstFrame() {
  const std::scoped_lock lock(mutex_);
  return Complete({});
}

absl::StatusOr<web::Frame> PlaygroundRun::Step(const web::StepRequest& request) {
  FLEETLOC_RETURN_IF_ERROR(CheckDrive(request.drive()));
  const std::scoped_lock lock(mutex_);
  if (request.has_options()) {
    v1::SetOptionsRequest change;
    *change.mutable_options() = request.options();
    FLEETLOC_RETURN_IF_ERROR(session_.SetOptions(change));
  }
  if (request.kidnap()) Kidnap();

  web::Frame frame;
  const int max_ticks = request.stages() ? kMaxTicksForStages : 1;
  for (int tick = 0; tick < max_ticks && !frame.has_stages(); ++tick) {
    FLEETLOC_RETURN_IF_ERROR(Tick(request, frame));
  }
  return Complete(std::move(frame));
}

void PlaygroundRun::Kidnap() {
  const sim::World& world = scenario_.world;
  Pose pose = robot_.pose();
  while (Distance(pose, robot_.pose()) < kMinKidnapM) {
    // A scenario with a start region is a problem along a line.
    pose = scenario_.start_region
               ? sim::PoseOnTour(world, kidnapper_.Uniform(0, sim::TourLengthM(world)))
               : sim::RandomFreePose(world, kidnapper_);
  }
  robot_.Teleport(pose);
}

absl::Status PlaygroundRun::Tick(const web::StepRequest& request, web::Frame& frame) {
  // Ten times the readings would make a detector, which the texts read once a step, too telling.
  const double tick_s = scenario_.robot.zone_sensor ? scenario_.step_s : kTickS;
  if (request.has_drive()) {
    robot_.Drive(FromProto(request.drive()), tick_s);
  } else {
    robot_.FollowTour(tick_s);
  }
  const Observation observation = robot_.Observe();
  if (ekf_) ekf_->Update(observation);

  v1::UpdateRequest update = sim::ToUpdateRequest(observation);
  update.set_include_stages(request.stages());
  FLEETLOC_ASSIGN_OR_RETURN(const v1::UpdateResponse response, session_.Update(update));
  *frame.mutable_sightings() = update.sightings();
  *frame.mutable_zone_detections() = update.zone_detections();
  if (response.has_stages()) *frame.mutable_stages() = response.stages();
  return absl::OkStatus();
}

absl::StatusOr<web::Frame> PlaygroundRun::Complete(web::Frame frame) const {
  frame.set_time_s(robot_.time_s());
  *frame.mutable_truth() = ToProto(robot_.pose());
  if (ekf_) SetGaussian(ekf_->estimate(), *frame.mutable_ekf());
  FLEETLOC_ASSIGN_OR_RETURN(*frame.mutable_belief(),
                            client_.GetBelief(ShownBelief(session_.name())));
  return frame;
}

}  // namespace fleetloc::dashboard
