#include "core/search/branch_and_bound.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/base/lanes.h"
#include "core/search/box_costs.h"

namespace fleetloc {
namespace {

// A box at level L spans 2^L cells each way, and 2^L of the finest headings.
constexpr int kTopLevel = 2;
static_assert(1 << kTopLevel == SearchGrid::kBlock);

// How far half a top-level heading may swing the average point: about half a block.
constexpr double kSwingCells = 1.7;
// For rounding to cells, and at the middle level also for the box's width.
constexpr float kLeafSlackCells = 0.6F;
constexpr float kMiddleSlackCells = 1.2F;
constexpr size_t kDiveBudget = 400;

struct Box {
  // The cost above 23 bits that break ties evenly over the map.
  uint32_t rank;
  // Of the lowest cell, in the search grid.
  int32_t cell;
  // Among the headings of the box's level.
  int32_t heading;

  int cost() const { return rank >> 23; }
};

Box MakeBox(int cost, int32_t cell, int32_t heading) {
  const uint32_t scatter = (cell + heading * 0x632BE5ABU) * 0x9E3779B1U >> 9;
  return {static_cast<uint32_t>(cost) << 23 | scatter, cell, heading};
}

// Drops all but the best `count`, and lowers `max_cost` to what can still get in.
void KeepBest(size_t count, std::vector<Box>& boxes, int& max_cost) {
  if (boxes.size() <= count) return;
  std::ranges::nth_element(boxes, boxes.begin() + count, {}, &Box::rank);
  max_cost = std::min(max_cost, boxes[count].cost());
  boxes.resize(count);
}

class PoseSearch {
 public:
  PoseSearch(const SearchGrid& grid, std::span<const Sample> samples, const SearchLimits& limits)
      : grid_(grid), limits_(limits) {
    const float cells_per_m = 1 / grid.layout().resolution_m;
    // A stride that spreads the first few points over the scan, so that bad boxes drop out early.
    size_t stride = samples.size() * 0.38 + 1;
    while (std::gcd(stride, samples.size()) > 1) ++stride;
    float total_cells = 0;
    for (size_t i = 0; i < samples.size() && points_.size() < kMaxSearchPoints; ++i) {
      const Beam& beam = samples[i * stride % samples.size()].beam;
      const float range = std::hypot(beam.end_x_m, beam.end_y_m) * cells_per_m;
      if (range >= SearchGrid::kReachCells) continue;
      points_.push_back({beam.end_x_m * cells_per_m, beam.end_y_m * cells_per_m, range});
      total_cells += range;
    }

    const double mean_cells = total_cells / std::max<size_t>(points_.size(), 1);
    top_headings_ = std::clamp<int>(std::numbers::pi * mean_cells / kSwingCells, 32, 400);
  }

  std::vector<Pose> Run() const {
    if (points_.empty()) return {};
    const int worst_cost = kMaxPointCost * points_.size();
    const int margin = limits_.margin * worst_cost;
    int max_cost = std::min<int>(limits_.max_miss * worst_cost, 254);
    std::vector<Box> blocks = ScoreBlocks(max_cost);

    // A quick dive finds a good pose, whose cost then rules out most other boxes.
    std::vector<Box> leaves = Descend(blocks, std::min(kDiveBudget, limits_.budget), max_cost);
    if (!leaves.empty()) max_cost = std::min(max_cost, leaves.front().cost() + margin);
    std::erase_if(blocks, [&](const Box& box) { return box.cost() > max_cost; });
    leaves = Descend(std::move(blocks), limits_.budget, max_cost);

    std::vector<Pose> poses;
    for (const Box& leaf : leaves) {
      if (leaf.cost() > leaves.front().cost() + margin || poses.size() == limits_.max_poses) break;
      const Pose pose = CentreOf(leaf, 0);
      const auto near = [&](const Pose& other) { return !IsJump(other, pose); };
      if (std::ranges::none_of(poses, near)) poses.push_back(pose);
    }
    return poses;
  }

 private:
  // In cells, from the base.
  struct ScanPoint {
    float x, y, range;
  };

  int HeadingCount(int level) const { return top_headings_ << (kTopLevel - level); }
  double HalfHeadingRad(int level) const { return std::numbers::pi / HeadingCount(level); }

  Pose CentreOf(const Box& box, int level) const {
    const GridLayout& layout = grid_.layout();
    const double half_cells = (1 << level) / 2.0;
    const auto [row, column] = std::div(box.cell, layout.width);
    return layout.map_from_grid * Pose{(column + half_cells) * layout.resolution_m,
                                       (row + half_cells) * layout.resolution_m,
                                       (2 * box.heading + 1) * HalfHeadingRad(level)};
  }

  bool MayBeInRegion(const Box& box, int level) const {
    if (!limits_.region) return true;
    const double reach_m = (1 << level) * grid_.layout().resolution_m / std::numbers::sqrt2;
    const Region& region = *limits_.region;
    return Region{{region.min.x_m - reach_m, region.min.y_m - reach_m},
                  {region.max.x_m + reach_m, region.max.y_m + reach_m},
                  region.yaw_rad,
                  region.yaw_tolerance_rad + HalfHeadingRad(level)}
        .Contains(CentreOf(box, level));
  }

  // The scan as seen from the centre of a box, relative to the box's lowest cell.
  ScanOffsets OffsetsAt(int heading, int level) const {
    const double half_rad = HalfHeadingRad(level);
    const float cos = std::cos((2 * heading + 1) * half_rad);
    const float sin = std::sin((2 * heading + 1) * half_rad);
    // The top level reads minima over its cells; the others make up for their size with slack.
    const float centre = level == 1 ? 1 : 0.5F;
    const float slack_cells = level == 1 ? kMiddleSlackCells : kLeafSlackCells;
    constexpr int kShift = SearchGrid::kReachCells;
    ScanOffsets scan;
    scan.size = points_.size();
    for (size_t i = 0; i < points_.size(); ++i) {
      const ScanPoint& point = points_[i];
      const int column = cos * point.x - sin * point.y + centre + kShift;
      const int row = sin * point.x + cos * point.y + centre + kShift;
      scan.offsets[i] = level == kTopLevel
                            ? grid_.BlockIndex(column, row) - grid_.BlockIndex(kShift, kShift)
                            : (row - kShift) * grid_.layout().width + column - kShift;
      scan.slacks[i] =
          std::lrint((slack_cells + point.range * half_rad) * SearchGrid::kUnitsPerCell);
    }
    return scan;
  }

  // Scores every block at every heading; whole strips at a time make that cheaper than pruning.
  std::vector<Box> ScoreBlocks(int max_cost) const {
    constexpr int kBlock = SearchGrid::kBlock;
    std::vector<ScanOffsets> scans(top_headings_);
    for (int heading = 0; heading < top_headings_; ++heading)
      scans[heading] = OffsetsAt(heading, kTopLevel);
    std::vector<Box> boxes;
    for (const SearchGrid::Strip& strip : grid_.strips()) {
      const int column = strip.first_block * kBlock;
      const int row = strip.block_row * kBlock;
      const int32_t first_cell = grid_.layout().Index(column, row);
      if (!StripMayBeInRegion(first_cell)) continue;
      if (limits_.executor.Interrupted()) return {};
      const uint8_t* const minima = grid_.block_minima() + grid_.BlockIndex(column, row);
      for (int heading = 0; heading < top_headings_; ++heading) {
        uint8_t costs[SearchGrid::kStripBlocks];
        for (uint32_t kept = ScoreStrip(minima, strip, scans[heading], max_cost, costs); kept != 0;
             kept &= kept - 1) {
          const int block = std::countr_zero(kept);
          const Box box = MakeBox(costs[block], first_cell + block * kBlock, heading);
          if (MayBeInRegion(box, kTopLevel)) boxes.push_back(box);
        }
      }
      if (boxes.size() > 2 * limits_.budget) KeepBest(limits_.budget, boxes, max_cost);
    }
    return boxes;
  }

  bool StripMayBeInRegion(int32_t first_cell) const {
    if (!limits_.region) return true;
    const Region& region = *limits_.region;
    const double block_m = SearchGrid::kBlock * grid_.layout().resolution_m;
    const Pose first = CentreOf({.cell = first_cell}, kTopLevel);
    const Pose last = CentreOf(
        {.cell = first_cell + (SearchGrid::kStripBlocks - 1) * SearchGrid::kBlock}, kTopLevel);
    return std::max(first.x_m, last.x_m) + block_m >= region.min.x_m &&
           std::min(first.x_m, last.x_m) - block_m <= region.max.x_m &&
           std::max(first.y_m, last.y_m) + block_m >= region.min.y_m &&
           std::min(first.y_m, last.y_m) - block_m <= region.max.y_m;
  }

  // The eight children of each box, at `level`, that cost at most `max_cost`.
  std::vector<Box> Split(const std::vector<Box>& parents, int level, int max_cost) const {
    const int32_t right = 1 << level;
    const int32_t up = grid_.layout().width << level;
    std::vector<std::vector<int32_t>> cells_by_heading(HeadingCount(level + 1));
    for (const Box& parent : parents) {
      for (const int32_t step : {0, up}) {
        cells_by_heading[parent.heading].push_back(parent.cell + step);
      }
    }
    std::vector<Box> children;
    std::vector<int32_t> cells;
    std::vector<int32_t> costs;
    for (int heading = 0; heading < HeadingCount(level); ++heading) {
      cells = cells_by_heading[heading / 2];
      const size_t count = cells.size();
      if (count == 0) continue;
      if (limits_.executor.Interrupted()) return {};
      cells.resize(PaddedSize(count), cells.back());
      costs.resize(2 * cells.size());
      ScoreCellPairs(grid_.distances(), cells.data(), count, right, OffsetsAt(heading, level),
                     max_cost, costs.data());
      for (size_t i = 0; i < 2 * count; ++i) {
        if (costs[i] > max_cost) continue;
        const Box child = MakeBox(costs[i], cells[i / 2] + i % 2 * right, heading);
        if (MayBeInRegion(child, level)) children.push_back(child);
      }
    }
    return children;
  }

  // The best leaves below `boxes`, best first.
  std::vector<Box> Descend(std::vector<Box> boxes, size_t budget, int max_cost) const {
    for (int level = kTopLevel; level >= 0; --level) {
      int level_max_cost = max_cost;
      KeepBest(budget, boxes, level_max_cost);
      if (level > 0) boxes = Split(boxes, level - 1, max_cost);
    }
    std::ranges::sort(boxes, {}, &Box::rank);
    return boxes;
  }

  const SearchGrid& grid_;
  const SearchLimits& limits_;
  std::vector<ScanPoint> points_;
  int top_headings_ = 0;
};

}  // namespace

size_t SearchBytes(size_t budget) {
  // A level's eight children for each box, twice while their array grows, beside the array of the
  // level before and that of the blocks.
  constexpr size_t kBoxesPerBudget = 8 + 8 + 8 + 2;
  return (1 << 20) + budget * kBoxesPerBudget * sizeof(Box);
}

std::vector<Pose> FindPoses(const SearchGrid& grid, std::span<const Sample> samples,
                            const SearchLimits& limits) {
  return PoseSearch(grid, samples, limits).Run();
}

}  // namespace fleetloc
