// Localizes a robot through a server. Usage: robot [HOST:PORT]

#include <chrono>
#include <iostream>
#include <optional>
#include <thread>
#include <vector>

#include "client/sdk/tracker.h"
#include "core/base/status_macros.h"
#include "pretend_robot.h"
#include "proto/convert.h"
#include "proto/names.h"

namespace v1 = fleetloc::v1;

namespace {

v1::UpdateRequest Sense(const PretendRobot& robot) {
  v1::UpdateRequest update;
  update.set_stamp_s(robot.time_s());
  *update.mutable_odometry() = fleetloc::ToProto(robot.odometry());
  v1::Scan& scan = *update.add_scans();
  scan.set_angle_increment_rad(PretendRobot::kBeamStepRad);
  const std::vector<float> ranges_m = robot.Ranges();
  scan.mutable_ranges_m()->Assign(ranges_m.begin(), ranges_m.end());
  return update;
}

absl::Status Run(const fleetloc::client::Connection& connection) {
  FLEETLOC_ASSIGN_OR_RETURN(const auto client, fleetloc::client::Client::Connect(connection));

  // In a fleet, an operator does this once, with `fleetloc map load`.
  v1::Map map;
  *map.mutable_floor_plan()->mutable_boundary() = fleetloc::ToProto(PretendRobot::Room());
  FLEETLOC_RETURN_IF_ERROR(client.LoadMap("example-room", map).status());

  v1::ResetRequest reset;
  reset.set_session("example-cpp");
  reset.set_map("example-room");
  *reset.mutable_gaussian()->mutable_mean() = fleetloc::ToProto(PretendRobot::kStart);
  fleetloc::client::Tracker tracker(client, reset);

  // Neither Submit nor Locate waits for the network.
  PretendRobot robot;
  std::optional<fleetloc::client::Fix> fix;
  while (robot.time_s() < 3) {
    FLEETLOC_RETURN_IF_ERROR(tracker.Submit(Sense(robot)));
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    robot.Drive(0.1);
    fix = tracker.Locate(robot.odometry());
  }
  FLEETLOC_RETURN_IF_ERROR(tracker.status());
  if (!fix) return absl::UnavailableError("the server has not answered");

  const double error_m = fleetloc::Distance(fix->map_from_base, robot.truth());
  std::cout << fleetloc::StateName(fix->state) << ", " << error_m << " m off, corrected "
            << fix->age_s << " s ago\n";
  return error_m < 0.15 ? absl::OkStatus() : absl::InternalError("the pose is wrong");
}

}  // namespace

int main(int argc, char** argv) {
  fleetloc::client::Connection connection;
  if (argc > 1) connection.address = argv[1];
  const absl::Status status = Run(connection);
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}
