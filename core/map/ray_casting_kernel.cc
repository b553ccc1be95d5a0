#include <algorithm>
#include <bit>
#include <cmath>

#include "core/map/ray_casting.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/map/ray_casting_kernel.cc"
#include "hwy/foreach_target.h"
// After foreach_target.h:
#include "core/map/cell_poses-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fleetloc::HWY_NAMESPACE {

// The rays that have not ended yet, packed to the front: a few that graze a wall take many times
// the steps of the others, and would otherwise hold up whole vectors.
struct OpenRays {
  enum Field {
    kColumn,
    kRow,
    kCos,
    kSin,
    kPerColumn,
    kPerRow,
    kTravelled,
    kLength,
    kIndex,
    kFields
  };

  Floats Get(Field field, size_t first) const { return Fetch(values[field] + first); }

  size_t size = 0;
  float values[kFields][RayBatch::kCapacity + kMaxLanes];
};

struct RayCells {
  float column[RayBatch::kCapacity];
  float row[RayBatch::kCapacity];
  int32_t entries[RayBatch::kCapacity];
};

HWY_INLINE void Open(const GridLayout& layout, const RayBatch& rays, OpenRays& open) {
  open.size = rays.size;
  for (size_t i = 0; i < rays.size; i += kLanes) {
    const Floats cos = AwayFromZero(Fetch(rays.cos + i));
    const Floats sin = AwayFromZero(Fetch(rays.sin + i));
    const Floats per_column = Splat(1) / cos;
    const Floats per_row = Splat(1) / sin;
    // The rim reads as far from everything, so a ray from outside starts where it has crossed it.
    const auto past_rim = [](Floats start, Floats per_cell, int size) HWY_ATTR {
      return hn::Min((Splat(2) - start) * per_cell, (Splat(size - 2) - start) * per_cell);
    };
    const Floats column = Fetch(rays.x + i);
    const Floats row = Fetch(rays.y + i);
    const Floats length = Fetch(rays.length + i);
    const Floats inside =
        hn::Max(past_rim(column, per_column, layout.width), past_rim(row, per_row, layout.height));
    const Floats travelled = hn::Min(hn::Max(inside, Splat(0)), length);
    const Floats fields[OpenRays::kFields] = {column,    row,        cos,
                                              sin,       per_column, per_row,
                                              travelled, length,     hn::Iota(kF32, 0) + Splat(i)};
    for (int field = 0; field < OpenRays::kFields; ++field)
      Put(fields[field], open.values[field] + i);
  }
}

// Looking a little ahead puts a ray that stands on a cell's edge into the next cell.
HWY_INLINE Floats Ahead(Floats travelled) {
  return hn::MulAdd(travelled, Splat(1 + 1e-6), Splat(1e-3));
}

// Reads the cell that each ray stands in, with plain loads, which overlap better than gathers.
HWY_INLINE void LookUp(const DistanceField& field, const OpenRays& open, RayCells& cells) {
  const int width = field.layout().width;
  const int height = field.layout().height;
  const size_t size = open.size;
  for (size_t i = 0; i < size; i += kLanes) {
    const Floats ahead = Ahead(open.Get(OpenRays::kTravelled, i));
    const Floats column =
        hn::Floor(hn::MulAdd(open.Get(OpenRays::kCos, i), ahead, open.Get(OpenRays::kColumn, i)));
    const Floats row =
        hn::Floor(hn::MulAdd(open.Get(OpenRays::kSin, i), ahead, open.Get(OpenRays::kRow, i)));
    Put(column, cells.column + i);
    Put(row, cells.row + i);
    hn::StoreU(CellIndex(width, height, column, row), kI32, cells.entries + i);
  }
  const uint16_t* const entries = field.entries();
  for (size_t i = 0; i < size; i += kLanes) {
    for (size_t k = i; k < i + kLanes; ++k)
      cells.entries[k] = Unvectorized(entries[cells.entries[k]]);
  }
}

// A ray that stands in a wall is cut off there; every other one moves on.
HWY_INLINE void Step(const RayCells& cells, Ints first_open_entry, OpenRays& open) {
  for (size_t i = 0, size = open.size; i < size; i += kLanes) {
    const Floats travelled = open.Get(OpenRays::kTravelled, i);
    const Floats ahead = Ahead(travelled);
    const Ints entry = hn::LoadU(kI32, cells.entries + i);

    // An edge that rounding has left behind the ray no longer counts.
    const auto to_edge = [&](const float* cell, OpenRays::Field start,
                             OpenRays::Field per_cell) HWY_ATTR {
      const Floats far_side = hn::IfThenElseZero(open.Get(per_cell, i) > Splat(0), Splat(1));
      const Floats edge = (Fetch(cell + i) + far_side - open.Get(start, i)) * open.Get(per_cell, i);
      return hn::IfThenElse(edge > travelled, edge, ahead + Splat(0.02));
    };
    const Floats cell_exit = hn::Min(to_edge(cells.column, OpenRays::kColumn, OpenRays::kPerColumn),
                                     to_edge(cells.row, OpenRays::kRow, OpenRays::kPerRow));
    // Distances are between cell centres; ray and obstacle may each be half a diagonal nearer.
    const Floats leap =
        travelled + hn::Sqrt(hn::ConvertTo(kF32, hn::ShiftRight<1>(entry))) - Splat(1.415);
    const Floats length = hn::IfThenElse(hn::RebindMask(kF32, entry < first_open_entry), travelled,
                                         open.Get(OpenRays::kLength, i));
    Put(length, open.values[OpenRays::kLength] + i);
    Put(hn::Min(hn::Max(hn::Max(cell_exit, ahead), leap), length),
        open.values[OpenRays::kTravelled] + i);
  }
}

// Writes out the lengths of the rays that have ended, and fills their places from the back.
// (Highway 1.0's Compress copies its table on every call, which makes it slower than this.)
HWY_INLINE void Retire(OpenRays& open, float* lengths) {
  for (size_t end = (open.size + kLanes - 1) / kLanes * kLanes; end > 0; end -= kLanes) {
    const size_t first = end - kLanes;
    uint8_t bytes[8] = {};
    hn::StoreMaskBits(
        kF32,
        hn::And(hn::Not(open.Get(OpenRays::kTravelled, first) < open.Get(OpenRays::kLength, first)),
                hn::FirstN(kF32, open.size - first)),
        bytes);
    const uint32_t all_ended = bytes[0] | bytes[1] << 8;
    const auto write_out = [&](size_t i) {
      lengths[static_cast<int>(open.values[OpenRays::kIndex][i])] =
          open.values[OpenRays::kLength][i];
    };
    if (all_ended == (1U << kLanes) - 1) {
      // The rays of a tight cloud mostly end together.
      for (size_t i = first; i < end; ++i) write_out(i);
      open.size -= kLanes;
      const size_t from = std::max(open.size, end);
      for (float* values : open.values) Put(Fetch(values + from), values + first);
      continue;
    }
    for (uint32_t ended = all_ended; ended != 0; ended ^= std::bit_floor(ended)) {
      const size_t i = first + std::bit_width(ended) - 1;
      write_out(i);
      --open.size;
      for (float* values : open.values) values[i] = values[open.size];
    }
  }
}

void CastRayBatch(const DistanceField& field, RayBatch& rays) {
  constexpr int kStepsBetweenPacking = 4;
  const Ints first_open_entry =
      hn::Set(kI32, DistanceField::kSpeckEntry + (rays.pass_specks ? 0 : 1));
  OpenRays open;
  RayCells cells;
  for (Open(field.layout(), rays, open); open.size > 0; Retire(open, rays.length)) {
    for (int step = 0; step < kStepsBetweenPacking; ++step) {
      LookUp(field, open, cells);
      Step(cells, first_open_entry, open);
    }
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
                .x = {static_cast<float>(cells.x_m)},
                .y = {static_cast<float>(cells.y_m)},
                .cos = {static_cast<float>(std::cos(cells.yaw_rad))},
                .sin = {static_cast<float>(std::sin(cells.yaw_rad))},
                .length = {static_cast<float>(max_range_m / field.layout().resolution_m)}};
  CastRays(field, rays);
  return rays.length[0] * field.layout().resolution_m;
}

}  // namespace fleetloc
#endif
