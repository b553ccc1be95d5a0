#pragma once

#include <algorithm>
#include <cstdint>

namespace fleetloc {

// How far behind their surfaces a map seems to have its walls, by the way it was rasterized and the
// lidar's bias. Left uncorrected, a wall ahead would pull the pose by that much.
struct WallDepth {
  // Takes in an alignment's overshoot, of a view that was made with the present depth.
  void Learn(double overshoot_m) {
    // The depth is the mean over so many views.
    constexpr uint32_t kViews = 50;
    constexpr double kDeepestM = 0.1;
    view_count = std::min(view_count + 1, kViews);
    depth_m = std::clamp(depth_m + overshoot_m / (view_count + 1), -kDeepestM, kDeepestM);
  }

  double depth_m = 0;
  uint32_t view_count = 0;
};

}  // namespace fleetloc
