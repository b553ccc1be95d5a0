#pragma once

#include <optional>
#include <vector>

#include "core/registration/map_alignment.h"
#include "core/sensor/placed_scans.h"

namespace fleetloc {

// The pose at which scans are laid down as evidence.
//
// Where only goods are in view, the localizer's pose goes along with them when they creep. A map
// drawn from it would confirm it, and the frame would drift. This pose rests on what has never
// moved, and is carried from there by the robot's own motion. Goods draw it in only slowly.
class AnchoredPose {
 public:
  // Starts again from the localizer's.
  void Forget() { map_from_base_.reset(); }
  // Call it for every view.
  void Follow(const PlacedScans& scans);
  // Call it for each view that becomes evidence, after Follow.
  Pose Correct(const PlacedScans& scans);

 private:
  // Absent while it is the localizer's.
  std::optional<GaussianPose> map_from_base_;
  MapAligner aligner_;
  std::vector<float> weights_;
};

}  // namespace fleetloc
