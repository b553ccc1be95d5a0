// Localizes a robot with the library alone: no server, no gRPC and no threads.

#include <iostream>
#include <utility>
#include <vector>

#include "core/base/status_macros.h"
#include "core/localizer/localizer.h"
#include "fleetloc/v1/options.pb.h"
#include "pretend_robot.h"

namespace {

absl::Status Run() {
  fleetloc::MapLayers layers;
  layers.floor_plan = fleetloc::FloorPlan{.boundary = PretendRobot::Room()};
  FLEETLOC_ASSIGN_OR_RETURN(const auto map, fleetloc::PreparedMap::Create(std::move(layers)));
  FLEETLOC_ASSIGN_OR_RETURN(
      fleetloc::Localizer localizer,
      fleetloc::Localizer::Create(map, fleetloc::v1::Options(), /*seed=*/1,
                                  fleetloc::GaussianPose{.mean = PretendRobot::kStart}));

  PretendRobot robot;
  while (robot.time_s() < 10) {
    robot.Drive(0.1);
    const std::vector<float> ranges_m = robot.Ranges();
    FLEETLOC_RETURN_IF_ERROR(localizer.Update(
        {.stamp_s = robot.time_s(),
         .odom_from_base = robot.odometry(),
         .scans = {{.angle_increment_rad = PretendRobot::kBeamStepRad, .ranges_m = ranges_m}}}));
  }

  const fleetloc::Estimate& estimate = localizer.estimate();
  if (estimate.state != fleetloc::State::kTracking) return absl::InternalError("not tracking");
  const double error_m = fleetloc::Distance(*estimate.map_from_base, robot.truth());
  std::cout << "tracking, " << error_m << " m off\n";
  return error_m < 0.15 ? absl::OkStatus() : absl::InternalError("the pose is wrong");
}

}  // namespace

int main() {
  const absl::Status status = Run();
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}
