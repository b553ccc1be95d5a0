#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/geometry/pose.h"
#include "core/odometry/learned.h"

namespace fleetloc {

// Learns how far the lidars sit from their stated mounts. A lidar's true mount is
// `common * offset * stated`.
//
// The offsets are where the lidars sit against each other. They show at once, as different poses on
// the map, and sum to zero. They are applied, so that the pose lies midway and does not flip. What
// is common shows only against the wheels, as the robot seems to drive askew or to turn about
// another point. It is only reported, because the rest of the robot goes by the stated mounts.
struct MountCheck {
  // With less of its scan on the walls, a lidar may have been aligned by the wrong things.
  static constexpr double kLeastAgreement = 0.6;

  struct Lidar {
    Pose stated;
    // It has sent a scan since the mounts last changed.
    bool present = false;
    // Of the last second, and of the last several metres.
    Pose offset;
    Pose usual_offset;
    bool is_off = false;
    // One that mostly sees what the map lacks must not pull the others by its few good scans.
    double usual_agreement = 0;
    uint32_t aligned_count = 0;
  };

  // Where the last lidar put the base, moved on by the wheels.
  struct Fix {
    uint32_t lidar = 0;
    Pose map_from_base;
    double extent = 0;
  };

  // Sums over the steps of a short stretch, each in the frame halfway through its turn.
  struct Stretch {
    Pose by_wheels;
    Point by_lidars;
    // Of the wheels' forward and sideways measurements.
    double forward_variance = 0;
    double left_variance = 0;
  };

  // Returns the offset for this lidar's scan. A new or changed mount makes it all start over.
  Pose Enter(size_t lidar, const Pose& stated);
  bool HasSeveralLidars() const;
  // Whether the offsets have had time to be learned.
  bool settled() const;

  void Move(const Pose& by_wheels);
  // `map_from_base` is by this lidar's scan alone, of which the share `agreement` lies on walls.
  void CompareLidars(size_t lidar, const Pose& map_from_base, double agreement);
  // For a step that the lidars measured in every direction. `noise` is the wheels'.
  void CompareWithWheels(const Pose& by_wheels, const Covariance& noise, const Pose& by_lidars);

  Pose MeasuredMount(const Lidar& lidar) const;
  // What the mounts that are off may add to the pose's error.
  Covariance Doubt() const;

  // In the order of the calibration's.
  std::vector<Lidar> lidars;
  bool lidars_disagree = false;
  uint32_t comparisons = 0;
  std::optional<Fix> last_fix;

  Learned common_x_m{0, 0.05};
  Learned common_y_m{0, 0.05};
  Learned common_yaw_rad{0, 0.03};
  std::array<double, CorrelationCount(3)> correlations = {};
  Stretch stretch;
};

}  // namespace fleetloc
