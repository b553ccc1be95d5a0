#include <cmath>

#include "core/search/alignment_cost.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/search/alignment_cost_kernel.cc"
#include "hwy/foreach_target.h"
// After foreach_target.h:
#include "core/map/cell_poses-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fleetloc::HWY_NAMESPACE {

// The distances, in cells, of the cell at `index` and of the next one in its row.
HWY_INLINE void GatherDistances(const DistanceField& walls, Ints index, Floats& left,
                                Floats& right) {
  const Ints pair = GatherWords(walls.entries(), index + index);
  left = hn::Sqrt(hn::ConvertTo(kF32, hn::ShiftRight<1>(hn::And(pair, hn::Set(kI32, 0xFFFF)))));
  right = hn::Sqrt(hn::ConvertTo(kF32, hn::ShiftRight<17>(pair)));
}

AlignmentCost Evaluate(const DistanceField& walls, const WeightedPoints& points,
                       const Pose& map_from_base, double scale_m) {
  const GridLayout& layout = walls.layout();
  CellPoses pose = SplatPose(walls, map_from_base);
  // Distances belong to the cells' centres.
  pose.x -= Splat(0.5);
  pose.y -= Splat(0.5);
  const Floats grid_cos = Splat(std::cos(layout.map_from_grid.yaw_rad));
  const Floats grid_sin = Splat(std::sin(layout.map_from_grid.yaw_rad));
  const Floats resolution_m = Splat(layout.resolution_m);
  const Floats per_scale_sq = Splat(1 / (scale_m * scale_m));

  Floats sums[10];
  for (Floats& sum : sums) sum = Splat(0);
  for (size_t i = 0; i < points.weights.size(); i += kLanes) {
    const Floats x_m = Fetch(&points.x_m[i]);
    const Floats y_m = Fetch(&points.y_m[i]);
    const Floats column = pose.Column(x_m, y_m);
    const Floats row = pose.Row(x_m, y_m);
    // Off the map the four cells are those at the rim, where no wall is near enough to pull.
    const auto inside = hn::And(hn::And(column > Splat(1), column < Splat(layout.width - 2)),
                                hn::And(row > Splat(1), row < Splat(layout.height - 2)));
    const Ints index = CellIndex(layout.width, layout.height - 1, column, row);
    Floats low_left, low_right, high_left, high_right;
    GatherDistances(walls, index, low_left, low_right);
    GatherDistances(walls, index + hn::Set(kI32, layout.width), high_left, high_right);

    const Floats across = column - hn::Floor(column);
    const Floats up = row - hn::Floor(row);
    const Floats low = hn::MulAdd(low_right - low_left, across, low_left);
    const Floats high = hn::MulAdd(high_right - high_left, across, high_left);
    const Floats by_column =
        hn::MulAdd(high_right - high_left - (low_right - low_left), up, low_right - low_left);
    const Floats by_row = high - low;
    const Floats miss_m =
        hn::IfThenElse(inside, hn::MulAdd(by_row, up, low) * resolution_m, Splat(100));

    const Floats slopes[3] = {
        grid_cos * by_column - grid_sin * by_row, grid_sin * by_column + grid_cos * by_row,
        (by_row * (column - pose.x) - by_column * (row - pose.y)) * resolution_m};
    const Floats damping = Splat(1) / hn::MulAdd(miss_m * miss_m, per_scale_sq, Splat(1));
    const Floats damped = Fetch(&points.weights[i]) * damping;
    Floats* sum = sums;
    *sum++ += damped * miss_m * miss_m;
    for (int a = 0; a < 3; ++a) {
      const Floats pull = damped * damping * slopes[a];
      *sum++ += pull * miss_m;
      for (int b = a; b < 3; ++b) *sum++ += pull * slopes[b];
    }
  }
  return {.cost = Total(sums[0]) / 2,
          .gradient = {Total(sums[1]), Total(sums[5]), Total(sums[8])},
          .hessian = {Total(sums[2]), Total(sums[3]), Total(sums[4]), Total(sums[6]),
                      Total(sums[7]), Total(sums[9])}};
}

}  // namespace fleetloc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fleetloc {

HWY_EXPORT(Evaluate);

AlignmentCost EvaluateAlignment(const DistanceField& walls, const WeightedPoints& points,
                                const Pose& map_from_base, double scale_m) {
  return HWY_DYNAMIC_DISPATCH(Evaluate)(walls, points, map_from_base, scale_m);
}

}  // namespace fleetloc
#endif
