#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/geometry/polygon.h"
#include "core/geometry/region.h"

namespace fleetloc {

inline Point Midpoint(const Point& a, const Point& b) {
  return {(a.x_m + b.x_m) / 2, (a.y_m + b.y_m) / 2};
}

// A bounding-volume hierarchy, which finds the few items that matter to a query among thousands.
// Unlike a grid of buckets it stays linear in size however the items are spread.
class BoxTree {
 public:
  // `boxes[i]` holds item i.
  explicit BoxTree(std::span<const Region> boxes);

  // For items that are each a range of points.
  template <typename Shapes>
  static BoxTree Around(const Shapes& shapes) {
    std::vector<Region> boxes;
    boxes.reserve(shapes.size());
    for (const auto& shape : shapes) boxes.push_back(BoundingBox(shape));
    return BoxTree(boxes);
  }

  // Calls `visit(i)` for each item that only boxes with `may_matter(min, max)` lie around, and for
  // a few of their neighbours. Items near `focus` come first, so a query that narrows as it finds
  // things skips the most.
  template <typename MayMatter, typename Visit>
  void Query(const Point& focus, MayMatter may_matter, Visit visit) const {
    std::array<uint32_t, kMaxDepth> pending;
    size_t pending_count = 0;
    if (!nodes_.empty()) pending[pending_count++] = 0;
    while (pending_count > 0) {
      const Node& node = nodes_[pending[--pending_count]];
      if (!may_matter(node.min, node.max)) continue;
      if (node.count <= kLeafSize) {
        for (uint32_t i = 0; i < node.count; ++i) visit(items_[node.first + i]);
      } else {
        const bool upper_first = (node.split_in_x ? focus.x_m : focus.y_m) > node.split_m;
        pending[pending_count++] = node.lower_child + !upper_first;
        pending[pending_count++] = node.lower_child + upper_first;
      }
    }
  }

 private:
  static constexpr uint32_t kLeafSize = 4;
  // Each level halves the items, whose count fits 32 bits.
  static constexpr size_t kMaxDepth = 34;

  struct Node {
    // A range of `items_`.
    uint32_t first = 0;
    uint32_t count = 0;
    Point min;
    Point max;
    // The upper child follows it.
    uint32_t lower_child = 0;
    bool split_in_x = false;
    double split_m = 0;
  };

  std::vector<Node> nodes_;
  std::vector<uint32_t> items_;
};

}  // namespace fleetloc
