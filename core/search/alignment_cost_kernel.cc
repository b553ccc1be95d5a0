#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/search/alignment_cost.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/search/alignment_cost_kernel.cc"
#include "hwy/foreach_target.h"
// After foreach_target.h:
#include "core/map/cell_poses-inl.h"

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

// Half the squared distance from a wall near each point, in cells. Its gradient leads from the wall
// to the point, and its Hessian projects onto the wall's normal. Smoothing the square rather than
// the distance keeps a straight wall exact and a jagged one straight.
struct Bowl {
  Floats miss_sq, x, y, xx, xy, yy;
};

// Where some points end, and the cells around each. Fetching those ahead, a row with one plain
// load, is quicker than gathering them.
struct Patches {
  static constexpr size_t kCapacity = 64;

  float columns[kCapacity];
  float rows[kCapacity];
  // For each of three rows, four entries a point. The last is not needed.
  uint32_t entry_pairs[3][2 * kCapacity];
};

HWY_INLINE void FetchPatches(const DistanceField& walls, const WeightedPoints& points,
                             const CellPoses& pose, size_t first, Patches& patches) {
  const size_t count = std::min(Patches::kCapacity, points.weights.size() - first);
  const int width = walls.layout().width;
  const int height = walls.layout().height;
  int32_t corners[Patches::kCapacity];
  for (size_t i = 0; i < count; i += kLanes) {
    const Floats x_m = Fetch(&points.x_m[first + i]);
    const Floats y_m = Fetch(&points.y_m[first + i]);
    const Floats column = pose.Column(x_m, y_m);
    const Floats row = pose.Row(x_m, y_m);
    Put(column, patches.columns + i);
    Put(row, patches.rows + i);
    hn::StoreU(ClampedIndex(row - Splat(1), height - 3) * hn::Set(kI32, width) +
                   ClampedIndex(column - Splat(1), width - 3),
               kI32, corners + i);
  }
  const uint16_t* const entries = walls.entries();
  for (size_t i = 0; i < count; ++i) {
    const uint16_t* const corner = entries + Unvectorized(corners[i]);
    for (int j = 0; j < 3; ++j) std::memcpy(&patches.entry_pairs[j][2 * i], corner + j * width, 8);
  }
}

HWY_INLINE Bowl BowlAt(const DistanceField& walls, const Patches& patches, size_t first) {
  const Floats column = Fetch(patches.columns + first);
  const Floats row = Fetch(patches.rows + first);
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
    hn::LoadInterleaved2(kU32, &patches.entry_pairs[j][2 * first], left_pair, right_pair);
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

struct Normal {
  Floats x, y;
};

// Into the wall, as seen along the ray. Zero inside a thick wall, which has no normal.
HWY_INLINE Normal InwardNormal(const Bowl& bowl, Floats ray_x, Floats ray_y) {
  const Floats x = bowl.xx * ray_x + bowl.xy * ray_y;
  const Floats y = bowl.xy * ray_x + bowl.yy * ray_y;
  const Floats to_unit = hn::Min(bowl.xx + bowl.yy, Splat(1)) / hn::Sqrt(x * x + y * y + Splat(1));
  return {x * to_unit, y * to_unit};
}

// Whether the wall at this place has unknown space on the lidar's side. Then it is the back of a
// hollow wall, which would hold the pose one wall's thickness off.
HWY_INLINE auto FacesUnknown(const DistanceField& walls, Floats column, Floats row,
                             const Normal& inward) {
  const Floats before = Splat(1.5);
  const Ints index = CellIndex(walls.layout().width, walls.layout().height,
                               column - before * inward.x, row - before * inward.y);
  const Ints entry = hn::And(GatherWords(walls.entries(), index + index), hn::Set(kI32, 0xFFFF));
  return hn::RebindMask(kF32,
                        hn::And(hn::TestBit(entry, hn::Set(kI32, DistanceField::kUnknownFlag)),
                                entry > hn::Set(kI32, DistanceField::kSpeckEntry)));
}

AlignmentCost Evaluate(const DistanceField& walls, const WeightedPoints& points,
                       const Pose& map_from_base, double wall_depth_m, double scale_m) {
  const double cell_m = walls.layout().resolution_m;
  const CellPoses pose = SplatPose(walls, map_from_base);
  const Floats per_scale_sq = Splat(cell_m * cell_m / (scale_m * scale_m));
  const Floats depth = Splat(wall_depth_m / cell_m);
  const Floats zero = Splat(0);
  Floats overshoot = zero;
  Floats cost = zero, x = zero, y = zero, yaw = zero;
  Floats xx = zero, xy = zero, x_yaw = zero, yy = zero, y_yaw = zero, yaw_yaw = zero;
  Patches patches;
  for (size_t i = 0; i < points.weights.size(); i += kLanes) {
    const size_t patch = i % Patches::kCapacity;
    if (patch == 0) FetchPatches(walls, points, pose, i, patches);
    const Floats weight = Fetch(&points.weights[i]);
    if (hn::AllTrue(kF32, weight == zero)) continue;
    const Floats column = Fetch(patches.columns + patch);
    const Floats row = Fetch(patches.rows + patch);
    Bowl bowl = BowlAt(walls, patches, patch);
    const Floats ray_x = column - pose.x;
    const Floats ray_y = row - pose.y;

    Floats behind = zero;
    if (walls.drawn()) {
      const Normal inward = InwardNormal(bowl, ray_x, ray_y);
      const auto hidden = FacesUnknown(walls, column - bowl.x, row - bowl.y, inward);
      const Floats before_sq = bowl.x * bowl.x + bowl.y * bowl.y;
      bowl.x += depth * inward.x;
      bowl.y += depth * inward.y;
      bowl.miss_sq = hn::IfThenElse(hidden, Splat(kNoWallSq),
                                    bowl.miss_sq + bowl.x * bowl.x + bowl.y * bowl.y - before_sq);
      behind = bowl.x * inward.x + bowl.y * inward.y;
    }

    const Floats damping = Splat(1) / hn::MulAdd(bowl.miss_sq, per_scale_sq, Splat(1));
    const Floats pull = weight * damping * damping;
    // How the point moves as the pose turns.
    const Floats swing_x = hn::Neg(ray_y);
    const Floats swing_y = ray_x;
    const Floats turned_x = pull * (bowl.xx * swing_x + bowl.xy * swing_y);
    const Floats turned_y = pull * (bowl.xy * swing_x + bowl.yy * swing_y);
    cost += weight * damping * bowl.miss_sq;
    x += pull * bowl.x;
    y += pull * bowl.y;
    yaw += pull * (bowl.x * swing_x + bowl.y * swing_y);
    overshoot += pull * behind;
    xx += pull * bowl.xx;
    xy += pull * bowl.xy;
    yy += pull * bowl.yy;
    x_yaw += turned_x;
    y_yaw += turned_y;
    yaw_yaw += turned_x * swing_x + turned_y * swing_y;
  }
  const double area = cell_m * cell_m;
  return {.cost = Total(cost) * area / 2,
          .gradient = {Total(x) * cell_m, Total(y) * cell_m, Total(yaw) * area},
          .hessian = {Total(xx), Total(xy), Total(x_yaw) * cell_m, Total(yy), Total(y_yaw) * cell_m,
                      Total(yaw_yaw) * area},
          .overshoot_m = Total(overshoot) * cell_m / (Total(xx + yy) + 1)};
}

void MarkInOpen(const DistanceField& walls, const WeightedPoints& points, const Pose& map_from_base,
                double constant_m, double per_m, float* marks) {
  const GridLayout& layout = walls.layout();
  const CellPoses pose = SplatPose(walls, map_from_base);
  for (size_t i = 0; i < points.weights.size(); i += kLanes) {
    const Floats x_m = Fetch(&points.x_m[i]);
    const Floats y_m = Fetch(&points.y_m[i]);
    const Ints index =
        CellIndex(layout.width, layout.height, pose.Column(x_m, y_m), pose.Row(x_m, y_m));
    const Ints entry = hn::And(GatherWords(walls.entries(), index + index), hn::Set(kI32, 0xFFFF));
    const auto known = hn::And(entry, hn::Set(kI32, DistanceField::kUnknownFlag)) == hn::Zero(kI32);
    const Floats clearance =
        hn::MulAdd(hn::Sqrt(x_m * x_m + y_m * y_m), Splat(per_m / layout.resolution_m),
                   Splat(constant_m / layout.resolution_m));
    const auto clear = hn::ConvertTo(kF32, hn::ShiftRight<1>(entry)) > clearance * clearance;
    Put(hn::IfThenElseZero(hn::And(hn::RebindMask(kF32, known), clear), Fetch(&points.weights[i])),
        marks + i);
  }
}

}  // namespace fleetloc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fleetloc {

HWY_EXPORT(Evaluate);
HWY_EXPORT(MarkInOpen);

AlignmentCost EvaluateAlignment(const DistanceField& walls, const WeightedPoints& points,
                                const Pose& map_from_base, double wall_depth_m, double scale_m) {
  return HWY_DYNAMIC_DISPATCH(Evaluate)(walls, points, map_from_base, wall_depth_m, scale_m);
}

void MarkPointsInOpen(const DistanceField& walls, const WeightedPoints& points,
                      const Pose& map_from_base, double constant_m, double per_m, float* marks) {
  HWY_DYNAMIC_DISPATCH(MarkInOpen)(walls, points, map_from_base, constant_m, per_m, marks);
}

}  // namespace fleetloc
#endif
