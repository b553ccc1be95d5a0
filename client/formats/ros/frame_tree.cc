#include "client/formats/ros/frame_tree.h"

#include <algorithm>
#include <deque>
#include <set>

#include "absl/strings/str_format.h"
#include "client/formats/io/text.h"

namespace fleetloc::formats {
namespace {

bool Differ(const Transform& a, const Transform& b) {
  return Distance(a, b) > 0.001 || AngleBetween(a, b) > 0.001;
}

}  // namespace

bool FrameTree::Add(const StampedTransform& transform, bool is_static,
                    std::optional<double> arrival_s) {
  const std::pair key(transform.header.frame, transform.child);
  auto found = links_.find(key);
  if (found == links_.end()) {
    if (links_.size() == kMaxLinks) return false;
    found = links_.emplace(key, Link{.parent = key.first, .child = key.second}).first;
    steps_from_[key.first].push_back({&found->second, true});
    steps_from_[key.second].push_back({&found->second, false});
  }
  Link& link = found->second;
  if (is_static) {
    link.fixed_has_changed |= link.fixed && Differ(*link.fixed, transform.parent_from_child);
    link.fixed = transform.parent_from_child;
  } else {
    link.moving = transform.parent_from_child;
    if (arrival_s) link.history.Add({transform.header.stamp_s, *arrival_s}, *link.moving);
  }
  return true;
}

std::optional<FrameTree::Path> FrameTree::FindPath(const std::string& from,
                                                   const std::string& to) const {
  if (from == to) return Path();
  if (!steps_from_.contains(from)) return std::nullopt;
  std::map<std::string, Step> reached_by = {{from, {}}};
  for (std::deque<std::string> open = {from}; !open.empty(); open.pop_front()) {
    for (const Step& step : steps_from_.at(open.front())) {
      if (reached_by.emplace(step.end(), step).second) open.push_back(step.end());
    }
  }
  if (!reached_by.contains(to)) return std::nullopt;
  Path path;
  for (std::string frame = to; frame != from;) {
    const Step& step = path.emplace_back(reached_by.at(frame));
    frame = step.to_child ? step.link->parent : step.link->child;
  }
  std::ranges::reverse(path);
  return path;
}

std::vector<std::vector<std::string>> FrameTree::Ancestors(const std::string& frame) const {
  std::vector<std::vector<std::string>> generations;
  if (!steps_from_.contains(frame)) return generations;
  std::set<std::string> seen = {frame};
  for (std::vector<std::string> children = {frame};; children = generations.back()) {
    std::vector<std::string> parents;
    for (const std::string& child : children) {
      for (const Step& step : steps_from_.at(child)) {
        if (!step.to_child && seen.insert(step.end()).second) parents.push_back(step.end());
      }
    }
    if (parents.empty()) return generations;
    generations.push_back(std::move(parents));
  }
}

std::vector<const FrameTree::Link*> FrameTree::MovingLinks() const {
  std::vector<const Link*> moving;
  for (const auto& [frames, link] : links_) {
    if (link.moving) moving.push_back(&link);
  }
  return moving;
}

std::vector<std::string> FrameTree::DescribeConflicts(const Path& path) const {
  std::vector<std::string> conflicts;
  for (const Step& step : path) {
    const Link& link = *step.link;
    if (link.fixed && link.moving && Differ(*link.fixed, *link.moving)) {
      conflicts.push_back(absl::StrFormat(
          "frame %s is published on both /tf and /tf_static, with conflicting values; using /tf",
          Quoted(link.child)));
    } else if (link.fixed_has_changed) {
      conflicts.push_back(absl::StrFormat(
          "frame %s is published on /tf_static with conflicting values; using the latest",
          Quoted(link.child)));
    }
    const Path& steps = steps_from_.at(link.child);
    const auto other = std::ranges::find_if(
        steps, [&](const Step& next) { return !next.to_child && next.link != &link; });
    if (other != steps.end()) {
      conflicts.push_back(absl::StrFormat("frame %s has two parents, %s and %s; using the first",
                                          Quoted(link.child), Quoted(link.parent),
                                          Quoted(other->end())));
    }
  }
  return conflicts;
}

Transform Follow(const FrameTree::Path& path, const Moment& moment) {
  Transform start_from_end;
  for (const FrameTree::Step& step : path) {
    const FrameTree::Link& link = *step.link;
    const Transform last = link.moving ? *link.moving : *link.fixed;
    start_from_end = start_from_end * step.Directed(link.history.Near(moment).value_or(last));
  }
  return start_from_end;
}

}  // namespace fleetloc::formats
