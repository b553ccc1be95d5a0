#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/registration/map_cost.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/registration/map_cost_kernel.cc"
#include "hwy/foreach_target.h"
// After foreach_target.h:
#include "core/map/cell_poses-inl.h"
#include "core/registration/cost_sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fleetloc::HWY_NAMESPACE {

// The squared distance of a point that no wall should pull.
constexpr double kNoWallSq = 1e12;

struct Quadratic {
  Floats value, slope, curvature;
};

// The quadratic B-spline through three neighbouring cells, `at` of the way across the middle one.
HWY_INLINE Quadratic Spline(Floats before, Floats middle, Floats after, Floats at) {
  const Floats first_slope = middle - before;
  const Floats curvature = after - middle - first_slope;
  const Floats slope = hn::MulAdd(curvature, at, first_slope);
  return {(before + middle + (first_slope + slope) * at) * Splat(0.5), slope, curvature};
}

// Where some points end, and the cells around each. Fetching those ahead, a row with one plain
// load, is quicker than gathering them.
struct Neighbourhoods {
  static constexpr size_t kCapacity = 64;

  float columns[kCapacity];
  float rows[kCapacity];
  // For each of three rows, four entries a point. The last is not needed.
  uint32_t entry_pairs[3][2 * kCapacity];
};

HWY_INLINE void FetchCells(const DistanceField& walls, const Patches& patches,
                           const CellPoses& pose, size_t first, Neighbourhoods& cells) {
  const size_t count = std::min(Neighbourhoods::kCapacity, PaddedSize(patches.size) - first);
  const int width = walls.layout().width;
  const int height = walls.layout().height;
  int32_t corners[Neighbourhoods::kCapacity];
  for (size_t i = 0; i < count; i += kLanes) {
    const Floats x_m = Fetch(&patches.x_m[first + i]);
    const Floats y_m = Fetch(&patches.y_m[first + i]);
    const Floats column = pose.Column(x_m, y_m);
    const Floats row = pose.Row(x_m, y_m);
    Put(column, cells.columns + i);
    Put(row, cells.rows + i);
    hn::StoreU(ClampedIndex(row - Splat(1), height - 3) * hn::Set(kI32, width) +
                   ClampedIndex(column - Splat(1), width - 3),
               kI32, corners + i);
  }
  const uint16_t* const entries = walls.entries();
  for (size_t i = 0; i < count; ++i) {
    const uint16_t* const corner = entries + Unvectorized(corners[i]);
    for (int j = 0; j < 3; ++j) std::memcpy(&cells.entry_pairs[j][2 * i], corner + j * width, 8);
  }
}

// In cells. Smoothing the square rather than the distance keeps a straight wall exact and a jagged
// one straight.
HWY_INLINE Bowl BowlAt(const DistanceField& walls, const Neighbourhoods& cells, size_t first) {
  const Floats column = Fetch(cells.columns + first);
  const Floats row = Fetch(cells.rows + first);
  const int width = walls.layout().width;
  const Floats across = column - hn::Floor(column);
  const Floats up = row - hn::Floor(row);
  const auto halved = [](Words pair) HWY_ATTR {
    const Words squared = hn::ShiftRight<1>(hn::And(pair, hn::Set(kU32, 0xFFFF)));
    return hn::ConvertTo(kF32, hn::BitCast(kI32, squared)) * Splat(0.5);
  };
  Quadratic rows[3];
  Floats centre = Splat(0);
  for (int j = 0; j < 3; ++j) {
    Words left_pair;
    Words right_pair;
    hn::LoadInterleaved2(kU32, &cells.entry_pairs[j][2 * first], left_pair, right_pair);
    const Floats middle = halved(hn::ShiftRight<16>(left_pair));
    rows[j] = Spline(halved(left_pair), middle, halved(right_pair), across);
    if (j == 1) centre = middle;
  }
  const Quadratic values = Spline(rows[0].value, rows[1].value, rows[2].value, up);
  const Quadratic slopes = Spline(rows[0].slope, rows[1].slope, rows[2].slope, up);
  const Floats curvature =
      Spline(rows[0].curvature, rows[1].curvature, rows[2].curvature, up).value;

  Bowl bowl{.x = slopes.value, .y = values.slope};
  const Floats gradient_sq = bowl.x * bowl.x + bowl.y * bowl.y;
  const auto unit = [](Floats v) HWY_ATTR { return hn::Min(hn::Max(v, Splat(0)), Splat(1)); };
  const Floats xx = unit(curvature);
  const Floats yy = unit(values.curvature);
  const Floats xy =
      hn::CopySignToAbs(hn::Min(hn::Abs(slopes.slope), hn::Sqrt(xx * yy)), slopes.slope);

  // Away from the wall the gradient itself gives the normal. Midway between two walls it vanishes,
  // so the table has to say how far off the point is.
  const auto away = centre > Splat(1);
  const Floats per_gradient_sq = Splat(1) / (gradient_sq + Splat(1e-6));
  bowl.miss_sq = hn::IfThenElse(away, hn::Max(gradient_sq, centre * Splat(1.4)), gradient_sq);
  bowl.xx = hn::IfThenElse(away, bowl.x * bowl.x * per_gradient_sq, xx);
  bowl.xy = hn::IfThenElse(away, bowl.x * bowl.y * per_gradient_sq, xy);
  bowl.yy = hn::IfThenElse(away, bowl.y * bowl.y * per_gradient_sq, yy);

  // The rim's entries are no distances, and off the map there are none.
  const auto inside = hn::And(hn::And(column > Splat(2), column < Splat(width - 2)),
                              hn::And(row > Splat(2), row < Splat(walls.layout().height - 2)));
  bowl.miss_sq = hn::IfThenElse(inside, bowl.miss_sq, Splat(kNoWallSq));
  return bowl;
}

HWY_INLINE Ints EntriesAt(const DistanceField& walls, Floats column, Floats row) {
  const Ints index = CellIndex(walls.layout().width, walls.layout().height, column, row);
  return hn::And(GatherWords(walls.entries(), index + index), hn::Set(kI32, 0xFFFF));
}

// Whether the wall at this place has unknown space on the lidar's side only. Then it is the back of
// a hollow thing, which would hold the pose off by that thing's depth.
HWY_INLINE auto IsBackOfWall(const DistanceField& walls, Floats column, Floats row, Floats normal_x,
                             Floats normal_y) {
  const auto unknown_at = [&](double cells) HWY_ATTR {
    const Ints entry =
        EntriesAt(walls, column + Splat(cells) * normal_x, row + Splat(cells) * normal_y);
    return hn::RebindMask(kF32,
                          hn::And(hn::TestBit(entry, hn::Set(kI32, DistanceField::kUnknownFlag)),
                                  entry > hn::Set(kI32, DistanceField::kSpeckEntry)));
  };
  const auto in_front = unknown_at(1.5);
  // A mapping run leaves far walls with unknown space on both sides.
  if (walls.drawn() || hn::AllFalse(kF32, in_front)) return in_front;
  return hn::AndNot(unknown_at(-1.5), in_front);
}

PatchCost Evaluate(const DistanceField& walls, const Patches& patches, const Pose& map_from_base,
                   double scale_m) {
  const double cell_m = walls.layout().resolution_m;
  const CellPoses pose = SplatPose(walls, map_from_base);
  const Floats cos = pose.cos * Splat(cell_m);
  const Floats sin = pose.sin * Splat(cell_m);
  const Floats per_scale_sq = Splat(cell_m * cell_m / (scale_m * scale_m));
  const Floats zero = Splat(0);
  Floats support = zero;
  Floats overshoot = zero;
  CostSums sums = CostSums::Zero();
  Neighbourhoods cells;
  for (size_t i = 0; i < patches.size; i += kLanes) {
    const size_t lane = i % Neighbourhoods::kCapacity;
    if (lane == 0) FetchCells(walls, patches, pose, i, cells);
    const Floats weight = Fetch(patches.weights + i);
    if (hn::AllTrue(kF32, weight == zero)) continue;
    const Floats column = Fetch(cells.columns + lane);
    const Floats row = Fetch(cells.rows + lane);
    Bowl bowl = BowlAt(walls, cells, lane);

    const Floats normal_x = cos * Fetch(patches.normal_x + i) - sin * Fetch(patches.normal_y + i);
    const Floats normal_y = sin * Fetch(patches.normal_x + i) + cos * Fetch(patches.normal_y + i);
    const auto hidden = IsBackOfWall(walls, column - bowl.x, row - bowl.y, normal_x, normal_y);
    bowl.miss_sq = hn::IfThenElse(hidden, Splat(kNoWallSq), bowl.miss_sq);
    const auto flat = normal_x * normal_x + normal_y * normal_y > Splat(0.5);
    const Floats ahead = bowl.x * normal_x + bowl.y * normal_y;
    const Floats firmness = (bowl.xx * normal_x + bowl.xy * normal_y) * normal_x +
                            (bowl.xy * normal_x + bowl.yy * normal_y) * normal_y;
    bowl.x = hn::IfThenElse(flat, ahead * normal_x, bowl.x);
    bowl.y = hn::IfThenElse(flat, ahead * normal_y, bowl.y);
    bowl.xx = hn::IfThenElse(flat, firmness * normal_x * normal_x, bowl.xx);
    bowl.xy = hn::IfThenElse(flat, firmness * normal_x * normal_y, bowl.xy);
    bowl.yy = hn::IfThenElse(flat, firmness * normal_y * normal_y, bowl.yy);

    const Floats damping = Splat(1) / hn::MulAdd(bowl.miss_sq, per_scale_sq, Splat(1));
    const Floats pull = weight * damping * damping;
    support += weight * damping;
    overshoot -= pull * ahead;
    sums.Add(bowl, pull, pose.y - row, column - pose.x);
  }
  PatchCost cost = sums.ToCost(support, support, cell_m);
  cost.overshoot_m = Total(overshoot) * cell_m / (cost.pull + 1);
  return cost;
}

void MarkStrays(const DistanceField& walls, const Patches& patches, const Pose& map_from_base,
                double constant_m, double per_m, float* marks) {
  const GridLayout& layout = walls.layout();
  const CellPoses pose = SplatPose(walls, map_from_base);
  for (size_t i = 0; i < PaddedSize(patches.size); i += kLanes) {
    const Floats x_m = Fetch(&patches.x_m[i]);
    const Floats y_m = Fetch(&patches.y_m[i]);
    const Ints entry = EntriesAt(walls, pose.Column(x_m, y_m), pose.Row(x_m, y_m));
    const Floats clearance =
        hn::MulAdd(hn::Sqrt(x_m * x_m + y_m * y_m), Splat(per_m / layout.resolution_m),
                   Splat(constant_m / layout.resolution_m));
    const auto clear = hn::ConvertTo(kF32, hn::ShiftRight<1>(entry)) > clearance * clearance;
    Put(hn::IfThenElseZero(clear, Fetch(patches.weights + i)), marks + i);
  }
}

}  // namespace fleetloc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fleetloc {

HWY_EXPORT(Evaluate);
HWY_EXPORT(MarkStrays);

PatchCost CostOnMap(const DistanceField& walls, const Patches& patches, const Pose& map_from_base,
                    double scale_m) {
  return HWY_DYNAMIC_DISPATCH(Evaluate)(walls, patches, map_from_base, scale_m);
}

void MarkStrayPatches(const DistanceField& walls, const Patches& patches, const Pose& map_from_base,
                      double constant_m, double per_m, float* marks) {
  HWY_DYNAMIC_DISPATCH(MarkStrays)(walls, patches, map_from_base, constant_m, per_m, marks);
}

}  // namespace fleetloc
#endif
