#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "client/calibrate/drive.h"
#include "core/localizer/localizer.h"
#include "core/odometry/odometer.h"
#include "core/registration/map_alignment.h"
#include "core/registration/wall_depth.h"
#include "fleetloc/v1/options.pb.h"

namespace fleetloc::calibrate {

// Boils a log down to a Drive. A localizer finds and follows the robot, and while it is sure of
// the place, each scan is aligned with the map on its own.
class Surveyor {
 public:
  // `options` must have passed ValidateOptions. Fails for a map without walls.
  static absl::StatusOr<Surveyor> Create(std::shared_ptr<const PreparedMap> map,
                                         v1::Options options, const Prior& prior);

  // Returns the index of a new lidar.
  size_t AddLidar(const Pose& stated_mount);
  // `lidars` has the index of each scan's. Fails as Localizer::Update does.
  absl::Status Add(const Observation& observation, std::span<const size_t> lidars);

  const Drive& drive() const { return drive_; }
  size_t scan_count() const { return scan_count_; }
  // Those taken while the place was sure.
  size_t placed_count() const { return placed_count_; }

 private:
  struct Lidar {
    // The latest of its scans in this stint.
    std::optional<double> stamp_s;
    bool left_out = false;
    Pose odom_from_last_fix;
    WallDepth wall_depth;
  };

  Surveyor(std::shared_ptr<const PreparedMap> map, v1::Options options, Localizer localizer);

  void StartStint();
  void AddScan(const Scan& scan, size_t index, double stamp_s, const Movement& wheels);
  std::optional<GaussianPose> Align(const Scan& scan, const Twist& velocity, WallDepth& wall_depth);

  std::shared_ptr<const PreparedMap> map_;
  v1::Options options_;
  Localizer localizer_;
  Odometer odometer_;
  Pose odom_from_base_;
  double standing_s_ = 0;
  uint32_t jump_count_ = 0;
  std::vector<Lidar> lidars_;

  BeamSet beams_;
  View view_;
  MapAligner aligner_;

  Drive drive_;
  size_t scan_count_ = 0;
  size_t placed_count_ = 0;
  size_t period_count_ = 0;
};

}  // namespace fleetloc::calibrate
