#pragma once

#include <vector>

#include "core/geometry/pose.h"
#include "core/map/distance_field.h"
#include "core/registration/descent.h"
#include "core/sensor/view.h"

namespace fleetloc {

// Finds the pose at which a view lies best on the map, finer than a cell. Reuse one to spare the
// allocations.
class MapAligner {
 public:
  // See Descend.
  Alignment Align(const DistanceField& walls, const Patches& patches, const GaussianPose& prior,
                  const Pose& start);

  // The same by one scan of a view, from the prior's mean.
  Alignment AlignPart(const DistanceField& walls, const View& view, size_t part,
                      const GaussianPose& prior);

 private:
  Patches WithoutUnmappedThings(const DistanceField& walls, Patches patches,
                                const Pose& map_from_base, double sigma_m, double sigma_rad);
  void DiscountMovableThings(const DistanceField& walls, const Patches& patches,
                             const Pose& map_from_base);

  std::vector<float> strays_;
  std::vector<float> weights_;
  std::vector<float> part_weights_;
};

}  // namespace fleetloc
