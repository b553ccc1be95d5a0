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

absl::StatusOr<std::string> GuessOdomFrame(const FrameTree& tree, const std::string& scan_frame) {
  std::vector<std::string> others;
  for (const std::vector<std::string>& generation : tree.Ancestors(scan_frame)) {
    std::vector<std::string> candidates;
    for (const std::string& frame : generation) {
      (absl::StrContains(absl::AsciiStrToLower(frame), "odom") ? candidates : others)
          .push_back(frame);
    }
    if (candidates.size() == 1) return candidates.front();
    if (std::ranges::count(candidates, "odom") > 0) return "odom";
    if (!candidates.empty()) {
      return absl::InvalidArgumentError(absl::StrCat(
          "several odometry frames (", QuotedList(candidates), "); choose with --odom-frame"));
    }
  }
  if (others.empty()) {
    return absl::NotFoundError(absl::StrCat("no transform to the lidar's frame ",
                                            Quoted(scan_frame),
                                            " on /tf or /tf_static, so its mount is unknown"));
  }
  return absl::NotFoundError(absl::StrCat("no frame above the lidar's in tf (", QuotedList(others),
                                          ") is named like odometry; choose with --odom-frame"));
}

bool Moves(const FrameTree::Step& step) { return step.link->moving.has_value(); }

}  // namespace

absl::StatusOr<RobotFrames> FindFramesInTf(const FrameTree& tree, const std::string& scan_frame,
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

absl::StatusOr<FrameTree::Path> FindMount(const FrameTree& tree, const std::string& base,
                                          const std::string& scan_frame) {
  if (std::optional<FrameTree::Path> path = tree.FindPath(base, scan_frame))
    return *std::move(path);
  return NoTransform(
      base, scan_frame,
      ", so the lidar's mount is unknown; if it sits at the robot's centre and faces "
      "forward, pass its frame as --base-frame");
}

}  // namespace fleetloc::formats
