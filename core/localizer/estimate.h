#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/belief/findings.h"
#include "core/belief/state.h"
#include "core/filter/clustering.h"
#include "core/filter/weighted_poses.h"
#include "core/geometry/pose.h"
#include "core/sensor/beam_class.h"

// What a localizer reports. The messages of the same names in belief.proto explain the fields.
namespace fleetloc {

struct Diagnostics {
  bool filter_updated = false;
  uint32_t particle_count = 0;
  float effective_sample_size = 0;
  uint32_t distinct_particles = 0;
  double log_evidence = 0;
  float injection_rate = 0;
  bool resampled = false;
  bool searched = false;
  uint32_t hypothesis_count = 0;
  float blocked_fraction = 0;
  float through_wall_fraction = 0;
  bool odometry_jumped = false;
};

struct Estimate {
  double stamp_s = 0;
  State state = State::kSearching;
  std::optional<Pose> map_from_base;
  Covariance covariance;
  std::optional<Pose> map_from_odom;
  float map_fit = 0;
  uint32_t jump_count = 0;
  Diagnostics diagnostics;
  std::vector<Finding> findings;
  // Which of the localizer's maps the pose is on.
  size_t floor = 0;
};

// A copy that outlives the localizer's next update.
struct Belief {
  Estimate estimate;
  // Of all floors, heaviest first.
  std::vector<Cluster> clusters;
  // Given that the robot is on the estimate's floor. Empty while a search has found nothing.
  WeightedPoses particles;
};

}  // namespace fleetloc
