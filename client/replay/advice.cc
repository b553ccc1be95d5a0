#include "client/replay/advice.h"

namespace fleetloc::replay {

std::optional<Advice> AdviceFor(v1::Finding::Kind kind) {
  static constexpr char kCalibrate[] =
      "Measure each lidar's mount with `fleetloc calibrate --map FILE --log PATH`, and put the "
      "result in the robot's URDF.";
  static constexpr char kCheckWheels[] =
      "Check the encoders, the odometry's driver, and the wheels' radius and grip.";
  switch (kind) {
    case v1::Finding::KIND_FROZEN_LIDAR:
      return Advice{"A lidar repeated one scan while the robot moved.",
                    "Check the driver and the cable of the lidar that froze."};
    case v1::Finding::KIND_BLIND_LIDAR:
      return Advice{"The lidar saw next to nothing where the map has walls in range.",
                    "Check that the lidar is running and uncovered, and that the scans' range_min "
                    "and range_max are right.",
                    0.01};
    case v1::Finding::KIND_FROZEN_WHEELS:
      return Advice{"The odometry stood still while the scans showed motion.", kCheckWheels, 0.1};
    case v1::Finding::KIND_SLIPPING_WHEELS:
      return Advice{"The odometry reported other motion than the scans showed.", kCheckWheels, 0.1};
    case v1::Finding::KIND_MOUNT_CONTRADICTS_ODOMETRY:
      return Advice{"The scans moved or turned in another direction than the wheels.",
                    "Check the lidar's transform in the robot's URDF: it may face another way or "
                    "be upside down. If it is right, check the signs of the odometry."};
    case v1::Finding::KIND_ODOMETRY_RESTARTED:
      return Advice{"The odometry restarted or made an impossible step.",
                    "Check that the odometry's driver keeps running, and that only one node "
                    "publishes the odometry.",
                    0.02};
    case v1::Finding::KIND_MAY_HAVE_BEEN_CARRIED:
      return Advice{"A scan did not continue the ones before it, as when a robot is carried.",
                    "If nobody moved the robot, look for gaps in the log's scans.", 0.02};
    case v1::Finding::KIND_GIVEN_POSE_CONTRADICTED:
      return Advice{"The scans did not fit at the initial pose, so the whole map was searched.",
                    "Check the initial pose, which is in the map frame, in metres and radians. Or "
                    "leave it out."};
    case v1::Finding::KIND_SIGHTINGS_CONTRADICTED:
      return Advice{"Landmarks were seen where the map has none.",
                    "Check the ids and positions of the map's landmarks, and the mount of the "
                    "sensor that sees them.",
                    0.05};
    case v1::Finding::KIND_STALE_MAP:
      return Advice{"The lidar saw through things that the map shows.",
                    "Erase from the map what is gone or has moved, with `fleetloc map update`.",
                    0.05, true};
    case v1::Finding::KIND_MISSING_MAP:
      return Advice{"The lidar looked into space that is unknown on the map.",
                    "Extend the map to where the robot drives, with `fleetloc map update`.", 0.05,
                    true};
    case v1::Finding::KIND_BLOCKED_VIEW:
      return Advice{"People or goods that the map lacks filled much of the view.",
                    "Add what has come to stay with `fleetloc map update`. If the lidar sees the "
                    "robot itself, "
                    "raise scan.min_range_m with --set. If one of several lidars scans at another "
                    "height than the map shows, leave it out with --scan-topic.",
                    0.05, true};
    case v1::Finding::KIND_MOUNT_OFFSET:
      return Advice{
          "A lidar is not quite where its transform says, and the pose is off by as much.",
          kCalibrate};
    case v1::Finding::KIND_LIDARS_DISAGREE:
      return Advice{"The lidars put the robot at different poses, so a mount is wrong.",
                    kCalibrate};
    default:
      return std::nullopt;
  }
}

}  // namespace fleetloc::replay
