#include "client/load/track.h"

#include <algorithm>

#include "client/scenarios/messages.h"
#include "client/sim/robot.h"

namespace fleetloc::load {

Track::Track(const sim::World& world, int beams, double rate_hz, uint64_t seed) {
  constexpr size_t kMaxSteps = 4000;
  sim::Robot robot(world, {.lidars = {{.beams = beams}}}, sim::PoseOnTour(world, 0), seed);
  const double lap_m = sim::TourLengthM(world);
  while (steps_.size() < 2 || (steps_.size() < kMaxSteps && robot.driven_m() < lap_m)) {
    robot.FollowTour(1 / rate_hz);
    steps_.push_back({sim::ToUpdateRequest(robot.Observe()), robot.pose()});
  }
}

const Track::Step& Track::operator[](size_t tick) const {
  tick %= period();
  return steps_[std::min(tick, period() - tick)];
}

}  // namespace fleetloc::load
