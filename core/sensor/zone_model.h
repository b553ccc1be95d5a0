#pragma once

#include <map>
#include <span>
#include <string>

#include "core/geometry/pose_span.h"
#include "core/map/layers.h"
#include "core/map/polygon_set.h"
#include "core/sensor/observation.h"

namespace fleetloc {
namespace v1 {
class ZoneOptions;
}

// Scores the readings of a binary detector that fires at one rate inside the zones of its kind and
// at another outside them.
//
// Immutable: robots on the same map share one across threads.
class ZoneModel {
 public:
  explicit ZoneModel(std::span<const Zone> zones);

  bool HasKind(const std::string& kind) const;

  // Adds the logarithm of the detections' probability at each pose to its entry in
  // `log_likelihoods`, which is padded like the poses.
  void AddLogLikelihoods(std::span<const ZoneDetection> detections, const v1::ZoneOptions& options,
                         PoseSpan map_from_base, float* log_likelihoods) const;

 private:
  std::map<std::string, PolygonSet> areas_by_kind_;
};

}  // namespace fleetloc
