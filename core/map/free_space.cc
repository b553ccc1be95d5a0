#include "core/map/free_space.h"

#include <algorithm>
#include <cstring>

#include "core/geometry/polygon.h"

namespace fleetloc {
namespace {

Pose SampleBox(Random& random, const Region& box) {
  return {random.Uniform(box.min.x_m, box.max.x_m), random.Uniform(box.min.y_m, box.max.y_m),
          WrapAngle(box.yaw_rad + random.Uniform(-1, 1) * box.yaw_tolerance_rad)};
}

}  // namespace

FreeSpace::FreeSpace(const OccupancyGrid& grid) : grid_(&grid) {
  const GridLayout& layout = grid.layout;
  Polygon corners =
      Rectangle({}, {layout.width * layout.resolution_m, layout.height * layout.resolution_m});
  for (Point& corner : corners) corner = layout.map_from_grid * corner;
  bounds_ = BoundingBox(corners);

  for (int row = 0; row < layout.height; ++row) {
    const Cell* const first = &grid.cells[layout.Index(0, row)];
    const Cell* const last = first + layout.width;
    const Cell* end = first;
    while (const auto* start = static_cast<const Cell*>(
               std::memchr(end, static_cast<int>(Cell::kFree), last - end))) {
      end = std::find_if(start, last, [](Cell cell) { return cell != Cell::kFree; });
      runs_.push_back({static_cast<int>(start - first), row, cell_count_});
      cell_count_ += end - start;
    }
  }
}

double FreeSpace::AreaM2() const {
  if (grid_ != nullptr)
    return cell_count_ * grid_->layout.resolution_m * grid_->layout.resolution_m;
  return (bounds_.max.x_m - bounds_.min.x_m) * (bounds_.max.y_m - bounds_.min.y_m);
}

Pose FreeSpace::Sample(Random& random, const std::optional<Region>& region) const {
  if (grid_ == nullptr) return SampleBox(random, region.value_or(bounds_));
  if (region) {
    constexpr int kAttempts = 100;
    Region box = *region;
    box.min = {std::max(box.min.x_m, bounds_.min.x_m), std::max(box.min.y_m, bounds_.min.y_m)};
    box.max = {std::min(box.max.x_m, bounds_.max.x_m), std::min(box.max.y_m, bounds_.max.y_m)};
    Pose pose = SampleBox(random, box);
    for (int i = 1; i < kAttempts && grid_->At(pose.position()) != Cell::kFree; ++i) {
      pose = SampleBox(random, box);
    }
    return pose;
  }
  const double position = random.Uniform() * cell_count_;
  const Run& run = *std::prev(std::ranges::upper_bound(runs_, position, {}, &Run::cells_before));
  const double resolution_m = grid_->layout.resolution_m;
  return grid_->layout.map_from_grid *
         Pose{(run.column + position - run.cells_before) * resolution_m,
              (run.row + random.Uniform()) * resolution_m,
              random.Uniform(-std::numbers::pi, std::numbers::pi)};
}

}  // namespace fleetloc
