#include "tests/server_support/office_robot.h"

#include <utility>

#include "client/scenarios/messages.h"
#include "client/sim/worlds.h"
#include "proto/convert.h"

namespace fleetloc::test {

const v1::Map& OfficeMap() {
  static const v1::Map map = sim::ToMap(sim::GridMapOf(sim::Office(), 0.1, 0.1));
  return map;
}

v1::Map OfficeEdition(int number) {
  v1::Map map = OfficeMap();
  map.add_landmarks()->set_x_m(number);
  return map;
}

sim::World OfficeWithRack() {
  sim::World world = sim::Office();
  const Point corner = RackCorner();
  world.racks.push_back(Rectangle(corner, {corner.x_m + 1, corner.y_m + 0.3}));
  return world;
}

Point RackCorner() { return sim::PoseOnTour(sim::Office(), 1.5) * Point{0, 0.4}; }

v1::Map BeaconMap(int number) {
  v1::Map map;
  map.add_landmarks()->set_x_m(number);
  return map;
}

OfficeRobot::OfficeRobot(std::string name, int number, const sim::World& world)
    : name_(std::move(name)),
      body_(world, {.lidars = {{.beams = 180}}}, sim::PoseOnTour(world, 3.7 * number), number) {}

OfficeRobot::OfficeRobot(std::string name, int number)
    : OfficeRobot(std::move(name), number, sim::Office()) {}

v1::ResetRequest OfficeRobot::ResetRequest(const std::string& map) const {
  v1::ResetRequest request;
  request.set_session(name_);
  request.set_map(map);
  *request.mutable_gaussian()->mutable_mean() = ToProto(body_.pose());
  return request;
}

v1::UpdateRequest OfficeRobot::NextUpdate() {
  body_.FollowTour(0.1);
  v1::UpdateRequest request = sim::ToUpdateRequest(body_.Observe());
  request.set_session(name_);
  request.set_epoch(epoch_);
  request.set_sequence(++sequence_);
  return request;
}

bool OfficeRobot::IsTrackedBy(const v1::Estimate& estimate) const {
  return estimate.state() == v1::STATE_TRACKING &&
         Distance(FromProto(estimate.pose()), body_.pose()) < 0.3;
}

}  // namespace fleetloc::test
