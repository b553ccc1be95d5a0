#include "core/map/box_tree.h"

#include <algorithm>
#include <numeric>

#include "core/geometry/polygon.h"

namespace fleetloc {

BoxTree::BoxTree(std::span<const Region> boxes) : items_(boxes.size()) {
  if (boxes.empty()) return;
  std::iota(items_.begin(), items_.end(), 0);
  nodes_.push_back({.count = static_cast<uint32_t>(boxes.size())});
  for (size_t n = 0; n < nodes_.size(); ++n) {
    Node& node = nodes_[n];
    const std::span items = std::span(items_).subspan(node.first, node.count);
    Region around = boxes[items.front()];
    for (const uint32_t i : items) {
      around = BoundingBox(std::array{around.min, around.max, boxes[i].min, boxes[i].max});
    }
    node.min = around.min;
    node.max = around.max;
    if (node.count <= kLeafSize) continue;

    node.split_in_x = node.max.x_m - node.min.x_m > node.max.y_m - node.min.y_m;
    const auto axis = node.split_in_x ? &Point::x_m : &Point::y_m;
    const auto centre_m = [&](uint32_t i) { return (boxes[i].min.*axis + boxes[i].max.*axis) / 2; };
    const uint32_t half = node.count / 2;
    std::ranges::nth_element(items, items.begin() + half, {}, centre_m);
    node.split_m = centre_m(items[half]);
    node.lower_child = nodes_.size();
    nodes_.insert(nodes_.end(), {{.first = node.first, .count = half},
                                 {.first = node.first + half, .count = node.count - half}});
  }
}

}  // namespace fleetloc
