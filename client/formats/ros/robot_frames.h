#pragma once

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "client/formats/ros/frame_tree.h"
#include "client/formats/ros/joint.h"
#include "client/formats/ros/names.h"

namespace fleetloc::formats {

// How a robot's odometry is put together: odom_from_base is `before`, then the one link that moves,
// then `after`.
struct RobotFrames {
  std::string odom;
  std::string base;
  FrameTree::Path before;
  // Absent if an odometry topic takes its place.
  std::optional<FrameTree::Step> moving;
  FrameTree::Path after;
};

// How a lidar hangs on the base.
struct LidarMount {
  Joint At(const Moment& moment) const;

  std::string base;
  std::string frame;
  // Empty if a flag gives the mount.
  FrameTree::Path path;
  std::optional<Transform> given;
};

// These return NotFound for what may yet be published, and InvalidArgument if the user must choose.

// Finds the odometry frame above `scan_frame` in tf. The base is the frame that it moves.
// A lidar whose mount is given need not be in tf.
absl::StatusOr<RobotFrames> FindFramesInTf(const FrameTree& tree, const std::string& scan_frame,
                                           const NameChoices& names);

// `sample` is a message of an odometry topic.
RobotFrames FramesOfOdometry(const FrameTree& tree, const StampedTransform& sample,
                             const NameChoices& names);

absl::StatusOr<LidarMount> FindMount(const FrameTree& tree, const std::string& base,
                                     const std::string& scan_frame, const GivenMounts& given);

// Refuses a frame that is named as those are which stand still while the robot moves.
absl::Status CheckNotWorldFrame(const std::string& frame);
// Refuses a frame that tf joins to the base only through the odometry's frame.
absl::Status CheckOnRobot(const LidarMount& mount, const RobotFrames& frames);

}  // namespace fleetloc::formats
