#include "client/experiments/run.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <limits>
#include <string>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "client/experiments/exact_corridor.h"
#include "client/scenarios/messages.h"
#include "client/sdk/session.h"
#include "core/base/status_macros.h"
#include "core/baselines/landmark_ekf.h"
#include "proto/convert.h"

namespace fleetloc::sim {
namespace {

absl::StatusOr<bool> BelievesInAll(const client::Client& client, const std::string& session,
                                   const std::vector<Pose>& places) {
  constexpr double kReachM = 1;
  constexpr double kReachRad = 0.5;
  constexpr double kLeastProbability = 0.01;
  v1::GetBeliefRequest request;
  request.set_session(session);
  for (const Pose& place : places) {
    *request.add_regions() = ToProto(Region{{place.x_m - kReachM, place.y_m - kReachM},
                                            {place.x_m + kReachM, place.y_m + kReachM},
                                            place.yaw_rad,
                                            kReachRad});
  }
  FLEETLOC_ASSIGN_OR_RETURN(const v1::Belief belief, client.GetBelief(request));
  return std::ranges::all_of(belief.region_probabilities(),
                             [](double probability) { return probability >= kLeastProbability; });
}

absl::StatusOr<Run> RunTrial(const Venue& venue, const Trial& trial, const std::string& name) {
  const client::Client& client = venue.client;
  const Experiment& experiment = *trial.experiment;
  const Script script = experiment.script(trial.seed);
  v1::ResetRequest reset = ResetFor(experiment, trial.options, trial.seed);
  reset.set_session(name);
  reset.set_map(venue.map);
  // Also after an interrupt, which stops every call of `client`.
  const absl::Cleanup tidy_up = [&] { client.WithStop({}).DeleteSession(name).IgnoreError(); };
  FLEETLOC_ASSIGN_OR_RETURN(client::Session session, client::Session::Start(client, reset));

  Run run{.trouble_at = script.trouble_at};
  std::optional<ExactCorridor> exact;
  if (!experiment.scenario->world.zones.empty()) exact.emplace(*experiment.scenario);
  bool alike = experiment.look_alikes != nullptr;
  const auto update = [&](const Robot& robot, const Observation& observation) -> absl::Status {
    v1::UpdateRequest request = ToUpdateRequest(observation);
    FLEETLOC_ASSIGN_OR_RETURN(const v1::UpdateResponse response, session.Update(request));
    const v1::Estimate& estimate = response.estimate();
    run.moments.push_back(
        {.state = estimate.state(),
         .error_m = estimate.has_pose() ? Distance(FromProto(estimate.pose()), robot.pose())
                                        : std::numeric_limits<double>::infinity(),
         .odometry_error_m = Distance(script.start * robot.odometry(), robot.pose())});
    if (exact) exact->Update(observation);
    std::vector<Pose> places = alike ? experiment.look_alikes(robot.pose()) : std::vector<Pose>();
    alike = !places.empty();
    if (alike) {
      places.push_back(robot.pose());
      FLEETLOC_ASSIGN_OR_RETURN(run.kept_look_alikes, BelievesInAll(client, name, places));
    }
    return absl::OkStatus();
  };
  FLEETLOC_RETURN_IF_ERROR(Play(experiment, trial.seed, update));

  if (exact) {
    v1::GetBeliefRequest request;
    request.set_session(name);
    request.set_histogram_bin_m(ExactCorridor::kBinM);
    FLEETLOC_ASSIGN_OR_RETURN(const v1::Belief belief, client.GetBelief(request));
    run.distance_from_exact = exact->TotalVariationFrom(belief.histogram());
  }
  return run;
}

}  // namespace

absl::StatusOr<std::vector<Run>> RunTrials(const Venue& venue, std::span<const Trial> trials,
                                           int robots_at_once) {
  std::vector<Run> runs(trials.size());
  std::atomic<size_t> next = 0;
  const auto work = [&]() -> absl::Status {
    const absl::Cleanup stop_the_others = [&] { next = trials.size(); };
    for (size_t i = next++; i < trials.size(); i = next++) {
      FLEETLOC_ASSIGN_OR_RETURN(
          runs[i], RunTrial(venue, trials[i], absl::StrCat(venue.session_prefix, "-", i)));
    }
    return absl::OkStatus();
  };
  std::vector<std::future<absl::Status>> workers(robots_at_once);
  for (auto& worker : workers) worker = std::async(std::launch::async, work);
  absl::Status status;
  for (auto& worker : workers) status.Update(worker.get());
  if (!status.ok()) return status;
  return runs;
}

Run RunEkf(const Experiment& experiment, uint64_t seed) {
  const Scenario& scenario = *experiment.scenario;
  const v1::ResetRequest reset = ResetFor(experiment, {}, seed);
  LandmarkEkf ekf(scenario.map.landmarks,
                  reset.has_gaussian()
                      ? GaussianPose{FromProto(reset.gaussian().mean()),
                                     FromProto(reset.gaussian().covariance())}
                      : GaussianOver(scenario.start_region.value_or(scenario.world.bounds)));
  Run run{.trouble_at = experiment.script(seed).trouble_at};
  Play(experiment, seed, [&](const Robot& robot, const Observation& observation) {
    ekf.Update(observation);
    run.moments.push_back(
        {.state = v1::STATE_TRACKING, .error_m = Distance(ekf.estimate().mean, robot.pose())});
    return absl::OkStatus();
  }).IgnoreError();
  return run;
}

}  // namespace fleetloc::sim
