#include "client/experiments/experiment.h"

#include "core/base/status_macros.h"
#include "proto/convert.h"

namespace fleetloc::sim {

v1::ResetRequest ResetFor(const Experiment& experiment, const v1::Options& options, uint64_t seed) {
  const Script script = experiment.script(seed);
  v1::ResetRequest request;
  *request.mutable_options() = options;
  request.set_seed(seed);
  if (script.start_is_known) {
    *request.mutable_gaussian()->mutable_mean() = ToProto(script.start);
    *request.mutable_gaussian()->mutable_covariance() = ToProto(Covariance::FromSigmas(0.3, 0.2));
  } else if (experiment.scenario->start_region) {
    *request.mutable_region() = ToProto(*experiment.scenario->start_region);
  }
  return request;
}

absl::Status Play(const Experiment& experiment, uint64_t seed,
                  absl::FunctionRef<absl::Status(const Robot&, const Observation&)> on_update) {
  const Scenario& scenario = *experiment.scenario;
  const Script script = experiment.script(seed);
  // The filter has `seed` itself, and must not draw the same numbers as the robot.
  Random random(~seed);
  const World world = WithRacksChanged(scenario.world, script.racks_changed, random.Bits());
  Robot robot(world, scenario.robot, script.start, random.Bits());
  for (int update = 0; update < script.updates; ++update) {
    if (update > 0) robot.FollowTour(scenario.step_s);
    const int trouble_age = update - script.trouble_at;
    if (trouble_age == 0 && script.carried_to) robot.Teleport(*script.carried_to);
    const Obstruction obstruction = trouble_age >= 0 && trouble_age < script.trouble_updates
                                        ? script.obstruction
                                        : Obstruction{};
    robot.SetCrowd(obstruction.crowd_share);
    robot.SetBlind(obstruction.blind);
    FLEETLOC_RETURN_IF_ERROR(on_update(robot, robot.Observe()));
  }
  return absl::OkStatus();
}

}  // namespace fleetloc::sim
