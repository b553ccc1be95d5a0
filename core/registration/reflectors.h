#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "core/base/executor.h"
#include "core/geometry/region.h"
#include "core/sensor/glints.h"
#include "core/sensor/landmark_model.h"

namespace fleetloc {

// A pose after the glints that lie on landmarks have corrected it.
struct ReflectorFix {
  // See Reflectors::Evidence.
  double evidence() const;

  GaussianPose pose;
  size_t matches = 0;
  // How much further away the landmarks are than the glints, summed over the matches; and the sums
  // of the products of their directions' x and y in the map.
  double shortfall_m = 0;
  Covariance directions;
};

// How far behind its bright surface a reflector has its landmark: nothing for a strip of tape, and
// about the radius for a post.
struct ReflectorDepth {
  // Only walls can tell that from an error of the pose. `prior_share` is that of the Alignment
  // with them which the fix began from.
  void Learn(const ReflectorFix& fix, const std::array<double, 9>& prior_share);

  double depth_m = 0.02;
  // The number of sightings that it is worth.
  double weight = 1;
};

// Holds one update's glints against the map's landmarks. A glint that is no landmark and a landmark
// that does not glint say nothing, since vests and forklifts shine, and reflectors fall off.
class Reflectors {
 public:
  // `landmarks` must outlive this.
  explicit Reflectors(const LandmarkModel& landmarks) : landmarks_(landmarks) {}

  void Assign(std::span<const Glint> glints, const ReflectorDepth& depth);
  size_t size() const { return glints_.size(); }

  // What so many matches say for a pose, in the terms of a view's evidence.
  static double Evidence(size_t matches);

  // An extended Kalman filter's update, with the surest match first. A belief too wide to tell
  // which landmark a glint is stays as it is.
  ReflectorFix Fix(const GaussianPose& prior) const;

  // The places within `belief` at which the most glints lie on landmarks, if at least so many do.
  std::vector<ReflectorFix> FixesWithin(const GaussianPose& belief, size_t least_matches) const;

  // The same anywhere, for two glints or more: at most `max_count` poses, the best first.
  std::vector<Pose> PosesIn(const std::optional<Region>& region, size_t max_count,
                            const Executor& executor) const;

 private:
  const LandmarkModel& landmarks_;
  // The most precise first.
  std::vector<Glint> glints_;
};

}  // namespace fleetloc
