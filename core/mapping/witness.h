#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/localizer/localizer.h"
#include "core/mapping/pass.h"

namespace fleetloc {

// Keeps those of one robot's scans that are fit to be evidence of what stands on the floor.
class Witness {
 public:
  // The most that it holds, and that a pass takes.
  static constexpr size_t kMaxBytes = 64 << 10;

  // Call it after each update, once any search is done. Returns a pass when one is complete.
  std::optional<Pass> Observe(const Localizer& localizer);

  // Returns the pass so far, if there is one, as when the robot has stopped sending.
  std::optional<Pass> Finish();

 private:
  struct Lidar {
    // Where its last scan was kept.
    std::optional<Pose> map_from_base;
    // The share of its scans that the map has explained of late.
    std::optional<float> usual_fit;
  };

  // Whether the lidar has moved on since its last scan, and sees what the map is a map of.
  bool TakesScanOf(size_t lidar, const Pose& map_from_base, float map_fit);

  Pass pass_;
  std::vector<Lidar> lidars_;
  uint32_t jump_count_ = 0;
};

}  // namespace fleetloc
