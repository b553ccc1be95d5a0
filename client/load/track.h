#pragma once

#include <cstdint>
#include <vector>

#include "client/sim/world.h"
#include "fleetloc/v1/localization.pb.h"

namespace fleetloc::load {

// One simulated drive, computed ahead so that the load generator spends its time on sending. All
// robots share it, each from a place of its own, and drive it back and forth without end.
class Track {
 public:
  struct Step {
    v1::UpdateRequest update;
    Pose map_from_base;
  };

  Track(const sim::World& world, int beams, double rate_hz, uint64_t seed);

  const Step& operator[](size_t tick) const;
  // Ticks from one end to the other and back.
  size_t period() const { return 2 * (steps_.size() - 1); }

 private:
  std::vector<Step> steps_;
};

}  // namespace fleetloc::load
