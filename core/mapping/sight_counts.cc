#include "core/mapping/sight_counts.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

namespace fleetloc {
namespace {

constexpr double kLongestReachCells = 320;
// Lidars drop single returns. A longer run of beams without any may be glass or black paint, and so
// says nothing.
constexpr size_t kLongestDropout = 2;
// A return right at the lidar would otherwise shade every beam.
constexpr int kWidestShadeBeams = 32;

struct Vertex {
  float column = 0;
  float row = 0;
};

// The number of cells whose centres lie below a positive coordinate.
int CentresBelow(float cells) { return (static_cast<int>(2 * cells) + 1) / 2; }

// Lays one scan after another into the counts.
class FanPainter {
 public:
  FanPainter(const Lattice& lattice, SightCounts& counts)
      : lattice_(lattice), counts_(counts), margin_cells_(lattice.tolerance_cells() + 0.5F) {}

  // `origin` is in the window's cells.
  void Paint(const Fan& fan, const Vertex& origin, float reach_cells) {
    const GridLayout& layout = lattice_.layout();
    const float cos =
        std::cos(layout.map_from_grid.yaw_rad) * Fan::End::kUnitM / layout.resolution_m;
    const float sin =
        std::sin(layout.map_from_grid.yaw_rad) * Fan::End::kUnitM / layout.resolution_m;
    ends_.resize(fan.ends.size());
    ranges_.resize(fan.ends.size());
    for (size_t i = 0; i < ends_.size(); ++i) {
      const float x = fan.ends[i].x;
      const float y = fan.ends[i].y;
      ends_[i] = {cos * x + sin * y, cos * y - sin * x};
      ranges_[i] = std::sqrt(ends_[i].column * ends_[i].column + ends_[i].row * ends_[i].row);
    }
    CountHits(origin, reach_cells);
    const float step_rad = AngularStep();
    if (step_rad == 0) return;
    KeepClearOfReturns(std::abs(step_rad), reach_cells);
    Outline(origin, step_rad > 0 ? 1 : -1);
  }

 private:
  void CountHits(const Vertex& origin, float reach_cells) {
    const int blur = lattice_.blur_cells();
    // Noise throws neighbouring beams back and forth between two places.
    CellPosition last[2] = {};
    for (size_t i = 0; i < ends_.size(); ++i) {
      if (ranges_[i] == 0 || ranges_[i] > reach_cells) continue;
      const CellPosition cell{static_cast<int>(origin.column + ends_[i].column),
                              static_cast<int>(origin.row + ends_[i].row)};
      const auto overlaps = [&](const CellPosition& other) {
        return std::max(std::abs(cell.column - other.column), std::abs(cell.row - other.row)) <=
               2 * blur;
      };
      if (overlaps(last[0]) || overlaps(last[1])) continue;
      last[1] = std::exchange(last[0], cell);
      for (int row = cell.row - blur; row <= cell.row + blur; ++row) {
        const size_t first = static_cast<size_t>(row) * counts_.width + cell.column - blur;
        for (uint8_t& hits : std::span(counts_.hits).subspan(first, 2 * blur + 1))
          hits += hits < UINT8_MAX;
      }
    }
  }

  // From one beam to the next, counter-clockwise. Zero if no two neighbours have returns.
  float AngularStep() const {
    float turned = 0;
    float lengths = 0;
    for (size_t i = 1; i < ends_.size(); ++i) {
      turned += ends_[i - 1].column * ends_[i].row - ends_[i - 1].row * ends_[i].column;
      lengths += ranges_[i - 1] * ranges_[i];
    }
    return lengths > 0 ? turned / lengths : 0;
  }

  // Shortens each beam to where it first comes within the margin of any return, so that one which
  // grazes a wall does not see through it.
  void KeepClearOfReturns(float step_rad, float reach_cells) {
    const int count = ranges_.size();
    clear_.assign(count, reach_cells);
    const float shade = margin_cells_ / step_rad;
    for (int i = 0; i < count; ++i) {
      if (ranges_[i] == 0 || ranges_[i] > reach_cells + margin_cells_) continue;
      const int beams = std::min<float>(1 + shade / ranges_[i], kWidestShadeBeams);
      const float limit = std::max(ranges_[i] - margin_cells_, 0.0F);
      for (int j = std::max(i - beams, 0); j < std::min(i + beams + 1, count); ++j) {
        clear_[j] = std::min(clear_[j], limit);
      }
    }
  }

  void Outline(const Vertex& origin, int turn) {
    Vertex last = origin;
    const auto go_to = [&](const Vertex& next) { AddEdge(std::exchange(last, next), next, turn); };
    size_t missing = 0;
    for (size_t i = 0; i < ends_.size(); ++i) {
      if (ranges_[i] == 0) {
        if (missing++ == kLongestDropout) go_to(origin);
        continue;
      }
      missing = 0;
      const float share = clear_[i] / ranges_[i];
      go_to({origin.column + share * ends_[i].column, origin.row + share * ends_[i].row});
    }
    go_to(origin);
  }

  // Marks where each row enters or leaves the outline. Summing along the rows then fills the
  // outlines of all scans at once.
  void AddEdge(Vertex from, Vertex to, int turn) {
    int from_row = CentresBelow(from.row);
    int to_row = CentresBelow(to.row);
    if (from_row == to_row) return;
    const int step = from_row < to_row ? -turn : turn;
    if (from_row > to_row) {
      std::swap(from, to);
      std::swap(from_row, to_row);
    }
    const float slope = (to.column - from.column) / (to.row - from.row);
    const auto [least, most] = std::minmax(from.column, to.column);
    for (int row = from_row; row < to_row; ++row) {
      const float column = std::clamp(from.column + slope * (row + 0.5F - from.row), least, most);
      counts_.through[static_cast<size_t>(row) * counts_.width + CentresBelow(column)] += step;
    }
  }

  const Lattice& lattice_;
  SightCounts& counts_;
  const float margin_cells_;
  // Of the present scan, in cells from its origin.
  std::vector<Vertex> ends_;
  std::vector<float> ranges_;
  std::vector<float> clear_;
};

int64_t TileStart(double cells) {
  return static_cast<int64_t>(std::floor(cells / kTileSide)) * kTileSide;
}

}  // namespace

SightCounts::SightCounts(const Pass& pass, const Lattice& lattice) {
  const auto reach_cells = [&](const Fan& fan) {
    return std::min(fan.reach_m / lattice.layout().resolution_m, kLongestReachCells);
  };
  Point low{INFINITY, INFINITY};
  Point high{-INFINITY, -INFINITY};
  size_t count = 0;
  for (const Fan& fan : pass.fans) {
    const Point origin = lattice.InCells(fan.origin);
    const double around = reach_cells(fan) + lattice.tolerance_cells() + 2;
    const Point lower{std::min(low.x_m, origin.x_m - around),
                      std::min(low.y_m, origin.y_m - around)};
    const Point higher{std::max(high.x_m, origin.x_m + around),
                       std::max(high.y_m, origin.y_m + around)};
    if (std::max(higher.x_m - lower.x_m, higher.y_m - lower.y_m) > kLongestSide - 2 * kTileSide)
      break;
    low = lower;
    high = higher;
    ++count;
  }
  if (count == 0) return;
  corner = {TileStart(low.x_m), TileStart(low.y_m)};
  width = TileStart(high.x_m) + kTileSide - corner.column;
  height = TileStart(high.y_m) + kTileSide - corner.row;
  hits.resize(static_cast<size_t>(width) * height);
  through.resize(hits.size());

  FanPainter painter(lattice, *this);
  for (const Fan& fan : std::span(pass.fans).first(count)) {
    const Point origin = lattice.InCells(fan.origin);
    painter.Paint(fan,
                  {static_cast<float>(origin.x_m - corner.column),
                   static_cast<float>(origin.y_m - corner.row)},
                  reach_cells(fan));
  }
  std::partial_sum(through.begin(), through.end(), through.begin());
}

}  // namespace fleetloc
