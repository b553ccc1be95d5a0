#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/formats/ros/messages.h"
#include "client/formats/ros/transform_history.h"

namespace fleetloc::formats {

// What /tf and /tf_static have said. Real robots break tf's rule that a frame has one parent and
// one publisher, so this keeps every link and can tell of the conflicts.
class FrameTree {
 public:
  static constexpr size_t kMaxLinks = 2000;

  struct Link {
    std::string parent;
    std::string child;
    // The last value from /tf_static.
    std::optional<Transform> fixed;
    bool fixed_has_changed = false;
    // The last value from /tf, which overrides it.
    std::optional<Transform> moving;
    TransformHistory history;
  };

  // One link of a path, which may run against it.
  struct Step {
    const Link* link = nullptr;
    bool to_child = true;

    const std::string& end() const { return to_child ? link->child : link->parent; }
    Transform Directed(const Transform& parent_from_child) const {
      return to_child ? parent_from_child : Inverse(parent_from_child);
    }
  };
  using Path = std::vector<Step>;

  // `transform` must be plausible. Without an arrival, it says only that the link exists and what
  // to assume until it is heard of. Returns false past the limit of links.
  bool Add(const StampedTransform& transform, bool is_static, std::optional<double> arrival_s);

  bool empty() const { return links_.empty(); }
  size_t link_count() const { return links_.size(); }

  // The shortest one. It stays valid as long as the tree.
  std::optional<Path> FindPath(const std::string& from, const std::string& to) const;
  // The frames above `frame`, a generation at a time from its parents up.
  std::vector<std::vector<std::string>> Ancestors(const std::string& frame) const;

  // Those that /tf has spoken of.
  std::vector<const Link*> MovingLinks() const;

  // Says how the frames along `path` are published in conflicting ways, and what is used.
  std::vector<std::string> DescribeConflicts(const Path& path) const;

 private:
  std::map<std::pair<std::string, std::string>, Link> links_;
  std::map<std::string, Path> steps_from_;
};

// start_from_end, with each link's last value where it has none around `moment`.
Transform Follow(const FrameTree::Path& path, const Moment& moment);

}  // namespace fleetloc::formats
