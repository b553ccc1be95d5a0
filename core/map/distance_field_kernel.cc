// The transform is separable: the distance to the nearest obstacle in each column, then along each
// row the least of that squared plus the squared offset. With distances capped, trying offsets
// until they alone exceed the best is exact and linear, and unlike the lower envelope of
// Felzenszwalb and Huttenlocher it vectorizes.
#include <algorithm>
#include <cmath>
#include <vector>

#include "core/map/distance_field.h"
#include "core/map/obstacles.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/map/distance_field_kernel.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace fleetloc::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr int kFar = DistanceField::kMaxDistanceCells;
constexpr int kMargin = DistanceField::kMarginCells;
constexpr int kBlock = 32;

// Writes the distance to the nearest obstacle of the same column, for the field's rows
// [first_row, end_row), into `heights`.
void MeasureColumns(const OccupancyGrid& grid, int first_row, int end_row, uint8_t* heights) {
  const int width = grid.layout.width;
  std::vector<uint8_t> running(width);
  const auto step = [&](int row) HWY_ATTR {
    uint8_t* HWY_RESTRICT run = running.data();
    for (int x = 0; x < width; ++x) run[x] = std::min<uint8_t>(run[x] + 1, kFar);
    if (!grid.layout.Contains(0, row - kMargin)) return;
    const Cell* HWY_RESTRICT cells = &grid.cells[grid.layout.Index(0, row - kMargin)];
    for (int x = 0; x < width; ++x) run[x] = cells[x] == Cell::kOccupied ? 0 : run[x];
  };

  std::ranges::fill(running, kFar);
  for (int row = first_row - kFar; row < end_row; ++row) {
    step(row);
    if (row >= first_row) std::ranges::copy(running, heights + (row - first_row) * width);
  }
  std::ranges::fill(running, kFar);
  for (int row = end_row + kFar; row >= first_row; --row) {
    step(row);
    if (row >= end_row) continue;
    uint8_t* HWY_RESTRICT out = heights + (row - first_row) * width;
    const uint8_t* HWY_RESTRICT run = running.data();
    for (int x = 0; x < width; ++x) out[x] = std::min(out[x], run[x]);
  }
}

// The least squared distance for the kBlock cells at `squares`, which is readable kFar either way.
void MinimizeBlock(const int16_t* squares, int16_t* least) {
  const hn::CappedTag<int16_t, kBlock> d;
  for (size_t lane = 0; lane < kBlock; lane += hn::Lanes(d)) {
    const int16_t* here = squares + lane;
    auto best = hn::LoadU(d, here);
    for (int offset = 1; offset < kFar;) {
      if (hn::AllFalse(d, best > hn::Set(d, offset * offset))) break;
      for (const int stop = offset + 6; offset < stop; ++offset) {
        const auto sides = hn::Min(hn::LoadU(d, here - offset), hn::LoadU(d, here + offset));
        best = hn::Min(best, sides + hn::Set(d, offset * offset));
      }
    }
    hn::StoreU(best, d, least + lane);
  }
}

void TransformRows(const OccupancyGrid& grid, int first_row, int end_row, uint16_t* entries) {
  constexpr int kReach = (kFar + kBlock) / kBlock;
  const int grid_width = grid.layout.width;
  const int width = grid_width + 2 * kMargin;
  const int blocks = (width + kBlock - 1) / kBlock;
  std::vector<uint8_t> heights(static_cast<size_t>(end_row - first_row) * grid_width);
  MeasureColumns(grid, first_row, end_row, heights.data());

  std::vector<int16_t> padded((blocks + 2 * kReach) * kBlock, kFar * kFar);
  std::vector<int16_t> least(blocks * kBlock);
  std::vector<uint8_t> near(blocks + 2 * kReach);
  int16_t* HWY_RESTRICT squares = &padded[kReach * kBlock];
  for (int row = first_row; row < end_row; ++row) {
    const uint8_t* HWY_RESTRICT height = &heights[(row - first_row) * grid_width];
    for (int x = 0; x < grid_width; ++x) squares[kMargin + x] = height[x] * height[x];
    for (int block = 0; block < blocks; ++block) {
      int16_t lowest = kFar * kFar;
      for (int x = 0; x < kBlock; ++x) lowest = std::min(lowest, squares[block * kBlock + x]);
      near[kReach + block] = lowest < kFar * kFar;
    }
    for (int block = 0; block < blocks; ++block) {
      // Most of a large map is out of every obstacle's reach.
      if (std::any_of(&near[block], &near[block + 2 * kReach] + 1, std::identity())) {
        MinimizeBlock(squares + block * kBlock, &least[block * kBlock]);
      } else {
        std::fill_n(&least[block * kBlock], kBlock, kFar * kFar);
      }
    }

    uint16_t* HWY_RESTRICT out = entries + static_cast<size_t>(row) * width;
    for (int x = 0; x < width; ++x) out[x] = least[x] * 2 + DistanceField::kUnknownFlag;
    if (!grid.layout.Contains(0, row - kMargin)) continue;
    const Cell* HWY_RESTRICT cells = &grid.cells[grid.layout.Index(0, row - kMargin)];
    for (int x = 0; x < grid_width; ++x) {
      out[kMargin + x] -=
          static_cast<int>(cells[x] == Cell::kFree) | static_cast<int>(cells[x] == Cell::kOccupied);
    }
  }
}

}  // namespace fleetloc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fleetloc {

HWY_EXPORT(TransformRows);

DistanceField::DistanceField(const OccupancyGrid& grid, const Executor& executor, bool drawn)
    : layout_(grid.layout), drawn_(drawn) {
  const double margin_m = kMarginCells * layout_.resolution_m;
  layout_.width += 2 * kMarginCells;
  layout_.height += 2 * kMarginCells;
  layout_.map_from_grid = layout_.map_from_grid * Pose{-margin_m, -margin_m, 0};
  grid_from_map_ = Inverse(layout_.map_from_grid);
  // One spare entry, since vector look-ups read two.
  entries_ = std::make_unique_for_overwrite<uint16_t[]>(layout_.cell_count() + 1);

  constexpr int kBandRows = 512;
  executor.ParallelFor((layout_.height + kBandRows - 1) / kBandRows, [&](int band) {
    HWY_DYNAMIC_DISPATCH(TransformRows)
    (grid, band * kBandRows, std::min((band + 1) * kBandRows, layout_.height), entries_.get());
  });

  constexpr double kLargestSpeckM = 0.5;
  for (const CellPosition& cell : FindSmallObstacles(grid, kLargestSpeckM)) {
    entries_[layout_.Index(cell.column + kMarginCells, cell.row + kMarginCells)] = kSpeckEntry;
  }

  constexpr uint16_t kOffMap = kEntryLimit - 1;
  std::fill_n(&entries_[0], layout_.width, kOffMap);
  std::fill_n(&entries_[layout_.Index(0, layout_.height - 1)], layout_.width + 1, kOffMap);
  for (int row = 0; row < layout_.height; ++row) {
    entries_[layout_.Index(0, row)] = entries_[layout_.Index(layout_.width - 1, row)] = kOffMap;
  }
}

Pose DistanceField::ToCells(const Pose& map_from_pose) const {
  const Pose in_grid = grid_from_map_ * map_from_pose;
  return {in_grid.x_m / layout_.resolution_m, in_grid.y_m / layout_.resolution_m, in_grid.yaw_rad};
}

double DistanceField::DistanceAt(const Point& in_map) const {
  const Pose cells = ToCells({in_map.x_m, in_map.y_m, 0});
  return std::sqrt(SquaredCells(EntryAt(cells.x_m, cells.y_m))) * layout_.resolution_m;
}

}  // namespace fleetloc
#endif
