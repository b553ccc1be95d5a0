#include <algorithm>
#include <cmath>

#include "core/map/ray_casting.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/map/ray_casting_kernel.cc"
#include "hwy/foreach_target.h"
// After foreach_target.h:
#include "core/map/cell_poses-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fleetloc::HWY_NAMESPACE {

// Rays are measured from the corner of their first cell, where floats are finest.
struct Marcher {
  Floats corner_x, corner_y, x, y, cos, sin;
  // Distance along the ray to the far side of cell (i, j): i * per_column + to_column, and so on.
  Floats per_column, per_row, to_column, to_row;
  Floats travelled, length;
};

HWY_INLINE Marcher StartMarching(const RayBatch& rays, size_t first) {
  Marcher ray;
  ray.corner_x = hn::Floor(Fetch(rays.column + first));
  ray.corner_y = hn::Floor(Fetch(rays.row + first));
  ray.x = Fetch(rays.column + first) - ray.corner_x;
  ray.y = Fetch(rays.row + first) - ray.corner_y;
  const auto nonzero = [](Floats v) HWY_ATTR {
    return hn::IfThenElse(hn::Abs(v) < Splat(1e-9), Splat(1e-9), v);
  };
  ray.cos = nonzero(Fetch(rays.cos + first));
  ray.sin = nonzero(Fetch(rays.sin + first));
  ray.per_column = Splat(1) / ray.cos;
  ray.per_row = Splat(1) / ray.sin;
  ray.to_column = (hn::IfThenElseZero(ray.cos > Splat(0), Splat(1)) - ray.x) * ray.per_column;
  ray.to_row = (hn::IfThenElseZero(ray.sin > Splat(0), Splat(1)) - ray.y) * ray.per_row;
  ray.travelled = Splat(0);
  ray.length = Fetch(rays.length + first);
  return ray;
}

// Advances every ray that has not ended, and returns whether any is left.
HWY_INLINE bool March(const DistanceField& field, Ints first_open_entry, Marcher& ray) {
  // Looking a little ahead puts a ray that stands on a cell's edge into the next cell.
  const Floats ahead = hn::MulAdd(ray.travelled, Splat(1 + 1e-6), Splat(1e-3));
  const Floats column = hn::Floor(hn::MulAdd(ray.cos, ahead, ray.x));
  const Floats row = hn::Floor(hn::MulAdd(ray.sin, ahead, ray.y));
  const Ints index = CellIndex(field.layout().width, field.layout().height, column + ray.corner_x,
                               row + ray.corner_y);
  const Ints entry = hn::And(GatherWords(field.entries(), index + index), hn::Set(kI32, 0xFFFF));
  const Floats squared = hn::ConvertTo(kF32, hn::ShiftRight<1>(entry));

  const Floats cell_exit = hn::Min(hn::MulAdd(column, ray.per_column, ray.to_column),
                                   hn::MulAdd(row, ray.per_row, ray.to_row));
  // Distances are between cell centres; the ray and the obstacle may each be half a diagonal
  // nearer.
  const Floats leap = ray.travelled + hn::Sqrt(squared) - Splat(1.415);
  const Floats next = hn::Max(hn::Max(cell_exit, ahead), leap);
  ray.length =
      hn::IfThenElse(hn::RebindMask(kF32, entry < first_open_entry), ray.travelled, ray.length);
  ray.travelled = hn::Min(next, ray.length);
  return !hn::AllFalse(kF32, ray.travelled < ray.length);
}

void CastRayBatch(const DistanceField& field, RayBatch& rays) {
  // Each step waits for a look-up, so several vectors of rays take turns.
  constexpr size_t kInterleaved = 8;
  const Ints first_open_entry =
      hn::Set(kI32, DistanceField::kSpeckEntry + (rays.pass_specks ? 0 : 1));
  for (size_t first = 0; first < rays.size; first += kInterleaved * kLanes) {
    const size_t count = std::min(kInterleaved, (rays.size - first + kLanes - 1) / kLanes);
    Marcher marchers[kInterleaved];
    size_t active[kInterleaved];
    for (size_t i = 0; i < count; ++i) {
      marchers[i] = StartMarching(rays, first + i * kLanes);
      active[i] = i;
    }
    for (size_t left = count; left > 0;) {
      size_t kept = 0;
      for (size_t i = 0; i < left; ++i) {
        const size_t which = active[i];
        active[kept] = which;
        kept += March(field, first_open_entry, marchers[which]);
      }
      left = kept;
    }
    for (size_t i = 0; i < count; ++i) Put(marchers[i].length, rays.length + first + i * kLanes);
  }
}

}  // namespace fleetloc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fleetloc {

HWY_EXPORT(CastRayBatch);

void CastRays(const DistanceField& field, RayBatch& rays) {
  HWY_DYNAMIC_DISPATCH(CastRayBatch)(field, rays);
}

double CastRay(const DistanceField& field, const Pose& start, double max_range_m) {
  const Pose cells = field.ToCells(start);
  RayBatch rays{.size = 1,
                .column = {static_cast<float>(cells.x_m)},
                .row = {static_cast<float>(cells.y_m)},
                .cos = {static_cast<float>(std::cos(cells.yaw_rad))},
                .sin = {static_cast<float>(std::sin(cells.yaw_rad))},
                .length = {static_cast<float>(max_range_m / field.layout().resolution_m)}};
  CastRays(field, rays);
  return rays.length[0] * field.layout().resolution_m;
}

}  // namespace fleetloc
#endif
