#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/geometry/pose_span.h"
#include "core/map/box_tree.h"
#include "core/map/layers.h"
#include "core/sensor/observation.h"

namespace fleetloc {
namespace v1 {
class LandmarkOptions;
}

// Scores sightings by Gaussian errors in range and bearing, above a floor for outliers
// (Probabilistic Robotics, section 6.6). A sighting without an id may be of any landmark.
//
// Immutable: robots on the same map share one across threads.
class LandmarkModel {
 public:
  explicit LandmarkModel(std::span<const Landmark> landmarks);

  // Whether the map has a landmark that `sighting` can be of. Other sightings are skipped.
  bool Knows(const Sighting& sighting) const;

  // Adds the sightings' log-likelihood at each pose to its entry in `log_likelihoods`, which is
  // padded like the poses. A sighting that fits perfectly adds 0.
  void AddLogLikelihoods(std::span<const Sighting> sightings, const v1::LandmarkOptions& options,
                         PoseSpan map_from_base, float* log_likelihoods) const;

  // Whether `sighting` lies within three standard deviations of a landmark.
  bool Explains(const Sighting& sighting, const v1::LandmarkOptions& options,
                const Pose& map_from_base) const;

  // Of any id.
  std::span<const Point> positions() const;
  // Calls `visit` for the landmarks at a distance from `min_m` to `max_m`, roughly the nearest
  // first, until it returns false.
  void VisitAround(const Point& centre, double min_m, double max_m,
                   absl::FunctionRef<bool(const Point&)> visit) const;

 private:
  // The landmarks that a sighting can be of.
  struct Candidates {
    explicit Candidates(std::vector<Point> places);
    std::vector<Point> positions;
    BoxTree tree;
  };

  const Candidates* CandidatesFor(const Sighting& sighting) const;

  // Under no id are all of them.
  std::map<std::optional<uint32_t>, Candidates> candidates_by_id_;
};

}  // namespace fleetloc
