#include "core/localizer/cloud_update.h"

#include <utility>

#include "fleetloc/v1/options.pb.h"

namespace fleetloc {
namespace {

Injection InjectionFor(const CorrectionInput& input) {
  switch (input.filter.options.recovery().method()) {
    case v1::RecoveryOptions::METHOD_FIXED:
      return Injection::kFixed;
    case v1::RecoveryOptions::METHOD_AUGMENTED:
      return Injection::kAugmented;
    case v1::RecoveryOptions::METHOD_SEARCH:
      return input.searchable ? Injection::kNone : Injection::kAugmented;
    default:
      return Injection::kNone;
  }
}

}  // namespace

bool UpdateCloud(Cloud& cloud, const CorrectionInput& input, const Random& random, Stages* stages) {
  const v1::MotionOptions& motion = input.filter.options.motion();
  const Movement& wheels = input.wheels;
  const Executor& executor = input.filter.executor;
  ParticleFilter& filter = cloud.filter;

  if (wheels.source != Movement::Source::kCommand) {
    cloud.unapplied = cloud.unapplied * wheels.moved;
  } else if (Extent(wheels.moved) > 0) {
    filter.Predict(CommandStep(wheels.command, wheels.elapsed_s, motion), random.Fork(0), executor);
  }
  if (wheels.source == Movement::Source::kJumped) {
    filter.Predict(JitterStep(Movement::kUnknownSigmaM, Movement::kUnknownSigmaRad), random.Fork(0),
                   executor);
  }
  if (!input.past_gate) return false;

  if (cloud.unapplied != Pose{}) {
    filter.Predict(OdometryStep(std::exchange(cloud.unapplied, {}), motion), random.Fork(1),
                   executor);
  }
  input.measurements.SelectBeams(filter.particles().poses());
  if (input.measurements.MeasurementCount() == 0) return false;
  filter.Correct(input.measurements, InjectionFor(input), input.filter, random.Fork(2), stages);
  return true;
}

}  // namespace fleetloc
