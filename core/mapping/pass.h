#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/geometry/pose.h"

namespace fleetloc {

// One scan, laid on the map.
struct Fan {
  // A beam's end as seen from the origin, along the map's axes. Zero if it has no return.
  struct End {
    static constexpr float kUnitM = 0.001F;
    int16_t x = 0;
    int16_t y = 0;
  };

  Point origin;
  // The pose is too unsure to place anything further out. Longer beams are cut just past it.
  float reach_m = 0;
  // In the order of their bearings, one way round or the other.
  std::vector<End> ends;
};

// What one robot saw on one floor over some metres of its way.
struct Pass {
  static constexpr size_t kMaxFans = 48;

  size_t MemoryBytes() const {
    size_t bytes = fans.capacity() * sizeof(Fan);
    for (const Fan& fan : fans) bytes += fan.ends.capacity() * sizeof(Fan::End);
    return bytes;
  }

  size_t floor = 0;
  std::vector<Fan> fans;
};

}  // namespace fleetloc
