#include "client/formats/ros/robot_frames.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/formats/io/text.h"
#include "core/base/status_macros.h"

namespace fleetloc::formats {
namespace {

absl::Status NoTransform(const std::string& from, const std::string& to, absl::string_view advice) {
  return absl::NotFoundError(absl::StrCat("no transform from ", Quoted(from), " to ", Quoted(to),
                                          " on /tf or /tf_static", advice));
}

// The required name, or else the preferred one if tf joins it to `frame`, or else nothing.
std::string StatedFrame(const FrameTree& tree, const std::string& frame, const NameChoices& names,
                        std::string RosNames::* name) {
  if (!(names.required.*name).empty()) return FrameName(names.required.*name);
  const std::string preferred = FrameName(names.preferred.*name);
  return tree.FindPath(preferred, frame) ? preferred : "";
}

bool IsNamedLikeOdometry(const std::string& frame) {
  return absl::StrContains(absl::AsciiStrToLower(frame), "odom");
}

std::string MountAdvice(const std::string& scan_frame) {
  return absl::StrCat("; give it as --mount ", Quoted(scan_frame), "=X,Y,Z,ROLL,PITCH,YAW");
}

absl::Status NotOnRobot(const std::string& frame) {
  return absl::InvalidArgumentError(absl::StrCat(
      "the frame ", Quoted(frame), " does not move with the robot, as a lidar's own frame does"));
}

absl::StatusOr<std::string> GuessOdomFrame(const FrameTree& tree, const std::string& scan_frame) {
  std::vector<std::string> others;
  for (const std::vector<std::string>& generation : tree.Ancestors(scan_frame)) {
    std::vector<std::string> candidates;
    for (const std::string& frame : generation) {
      (IsNamedLikeOdometry(frame) ? candidates : others).push_back(frame);
    }
    if (candidates.size() == 1) return candidates.front();
    if (std::ranges::count(candidates, "odom") > 0) return "odom";
    if (!candidates.empty()) {
      return absl::InvalidArgumentError(absl::StrCat(
          "several odometry frames (", QuotedList(candidates), "); choose with --odom-frame"));
    }
  }
  if (others.empty()) {
    return absl::NotFoundError(
        absl::StrCat("no transform to the lidar's frame ", Quoted(scan_frame),
                     " on /tf or /tf_static, so its mount is unknown", MountAdvice(scan_frame)));
  }
  return absl::NotFoundError(absl::StrCat("no frame above the lidar's in tf (", QuotedList(others),
                                          ") is named like odometry; choose with --odom-frame"));
}

bool Moves(const FrameTree::Step& step) { return step.link->moving.has_value(); }

// A frame of the robot, for when no lidar leads to one.
absl::StatusOr<std::string> GuessRobotFrame(const FrameTree& tree, const RosNames& required) {
  if (!required.base_frame.empty()) return FrameName(required.base_frame);
  std::vector<std::string> moved;
  for (const FrameTree::Link* link : tree.MovingLinks()) {
    const bool is_odometry =
        required.odom_frame.empty()
            ? IsNamedLikeOdometry(link->parent) && !IsNamedLikeOdometry(link->child)
            : link->parent == FrameName(required.odom_frame);
    if (is_odometry && std::ranges::count(moved, link->child) == 0) moved.push_back(link->child);
  }
  if (moved.size() == 1) return moved.front();
  if (moved.empty()) {
    return absl::NotFoundError("nothing on /tf moves in an odometry frame; check --odom-frame");
  }
  return absl::InvalidArgumentError(absl::StrCat("the odometry moves several frames (",
                                                 QuotedList(moved), "); choose with --base-frame"));
}

absl::StatusOr<RobotFrames> FindFramesAbove(const FrameTree& tree, const std::string& scan_frame,
                                            const NameChoices& names) {
  RobotFrames frames = {.odom = StatedFrame(tree, scan_frame, names, &RosNames::odom_frame),
                        .base = StatedFrame(tree, scan_frame, names, &RosNames::base_frame)};
  if (frames.odom.empty()) {
    FLEETLOC_ASSIGN_OR_RETURN(frames.odom, GuessOdomFrame(tree, scan_frame));
  }
  const std::string end = frames.base.empty() ? scan_frame : frames.base;
  const std::optional<FrameTree::Path> path = tree.FindPath(frames.odom, end);
  if (!path) return NoTransform(frames.odom, end, "; check --odom-frame and --base-frame");
  const auto moving = std::ranges::find_if(*path, Moves);
  if (moving == path->end()) {
    return absl::NotFoundError(absl::StrCat("nothing on /tf moves ", Quoted(end), " in ",
                                            Quoted(frames.odom), "; check --odom-frame"));
  }
  frames.before.assign(path->begin(), moving);
  frames.moving = *moving;
  if (frames.base.empty()) {
    frames.base = moving->end();
  } else {
    frames.after.assign(moving + 1, path->end());
  }
  return frames;
}

}  // namespace

Joint LidarMount::At(const Moment& moment) const {
  Joint joint = {
      .frame = frame, .parent = base, .base_from_lidar = given.value_or(Follow(path, moment))};
  // Otherwise the lidar is the base or above it, and has no parent within the robot.
  if (!path.empty() && path.back().to_child) {
    joint.parent = path.back().link->parent;
    joint.base_from_parent = Follow({path.begin(), path.end() - 1}, moment);
  }
  return joint;
}

absl::StatusOr<RobotFrames> FindFramesInTf(const FrameTree& tree, const std::string& scan_frame,
                                           const NameChoices& names) {
  absl::StatusOr<RobotFrames> frames = FindFramesAbove(tree, scan_frame, names);
  if (frames.ok() || !names.required.mounts.contains(scan_frame)) return frames;
  FLEETLOC_ASSIGN_OR_RETURN(const std::string on_robot, GuessRobotFrame(tree, names.required));
  return FindFramesAbove(tree, on_robot, names);
}

RobotFrames FramesOfOdometry(const FrameTree& tree, const StampedTransform& sample,
                             const NameChoices& names) {
  // Some drivers leave it out.
  const std::string child = sample.child.empty() ? "base_link" : sample.child;
  RobotFrames frames = {.odom = sample.header.frame,
                        .base = StatedFrame(tree, child, names, &RosNames::base_frame)};
  if (frames.base.empty()) frames.base = child;
  // A required base that tf does not know is the user's word that the topic describes it.
  frames.after = tree.FindPath(child, frames.base).value_or(FrameTree::Path());
  return frames;
}

absl::StatusOr<LidarMount> FindMount(const FrameTree& tree, const std::string& base,
                                     const std::string& scan_frame, const GivenMounts& given) {
  if (given.contains(scan_frame)) return LidarMount{base, scan_frame, {}, given.at(scan_frame)};
  if (std::optional<FrameTree::Path> path = tree.FindPath(base, scan_frame))
    return LidarMount{base, scan_frame, *std::move(path)};
  return NoTransform(base, scan_frame,
                     absl::StrCat(", so the lidar's mount is unknown", MountAdvice(scan_frame),
                                  ", or check --base-frame"));
}

absl::Status CheckNotWorldFrame(const std::string& frame) {
  const std::string name = frame.substr(frame.rfind('/') + 1);
  return name == "map" || name == "world" || IsNamedLikeOdometry(name) ? NotOnRobot(frame)
                                                                       : absl::OkStatus();
}

absl::Status CheckOnRobot(const LidarMount& mount, const RobotFrames& frames) {
  const auto reaches_odom = [&](const FrameTree::Step& step) { return step.end() == frames.odom; };
  return std::ranges::any_of(mount.path, reaches_odom) ? NotOnRobot(mount.frame) : absl::OkStatus();
}

}  // namespace fleetloc::formats
