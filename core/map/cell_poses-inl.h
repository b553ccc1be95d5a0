// Included once for each instruction set; see vectors-inl.h.
#if defined(FLEETLOC_CELL_POSES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FLEETLOC_CELL_POSES_INL_H
#undef FLEETLOC_CELL_POSES_INL_H
#else
#define FLEETLOC_CELL_POSES_INL_H
#endif

#include <cmath>

#include "core/base/vectors-inl.h"
#include "core/geometry/pose_span.h"
#include "core/map/distance_field.h"

HWY_BEFORE_NAMESPACE();
namespace fleetloc::HWY_NAMESPACE {

// A vector of poses in a distance field's frame. `cos` and `sin` carry the scale, so that they take
// metres in the base frame to cells.
struct CellPoses {
  Floats x;
  Floats y;
  Floats cos;
  Floats sin;

  HWY_INLINE Floats Column(Floats x_m, Floats y_m) const {
    return hn::NegMulAdd(sin, y_m, hn::MulAdd(cos, x_m, x));
  }
  HWY_INLINE Floats Row(Floats x_m, Floats y_m) const {
    return hn::MulAdd(cos, y_m, hn::MulAdd(sin, x_m, y));
  }
};

HWY_INLINE CellPoses SplatPose(const DistanceField& field, const Pose& map_from_pose) {
  const Pose cells = field.ToCells(map_from_pose);
  const double scale = 1 / field.layout().resolution_m;
  return {Splat(cells.x_m), Splat(cells.y_m), Splat(scale * std::cos(cells.yaw_rad)),
          Splat(scale * std::sin(cells.yaw_rad))};
}

// Reads a span of poses in a distance field's frame.
class CellPoseReader {
 public:
  CellPoseReader(const DistanceField& field, PoseSpan poses)
      : origin_(SplatPose(field, {poses.origin.x_m, poses.origin.y_m, 0})),
        poses_(poses),
        grid_yaw_rad_(field.layout().map_from_grid.yaw_rad),
        cells_per_m_(1 / field.layout().resolution_m) {}

  // As they are: in metres from their origin.
  explicit CellPoseReader(PoseSpan poses)
      : origin_{Splat(0), Splat(0), Splat(1), Splat(0)}, poses_(poses) {}

  HWY_INLINE CellPoses At(size_t first) const {
    const Floats x_m = Fetch(poses_.x_m + first);
    const Floats y_m = Fetch(poses_.y_m + first);
    const Floats yaw_rad = Fetch(poses_.yaw_rad + first) - Splat(grid_yaw_rad_);
    return {origin_.Column(x_m, y_m), origin_.Row(x_m, y_m),
            hn::Cos(kF32, yaw_rad) * Splat(cells_per_m_),
            hn::Sin(kF32, yaw_rad) * Splat(cells_per_m_)};
  }

 private:
  CellPoses origin_;
  PoseSpan poses_;
  double grid_yaw_rad_ = 0;
  double cells_per_m_ = 1;
};

// The index of the cell at each position, or of the nearest one on the layout's rim.
HWY_INLINE Ints CellIndex(int width, int height, Floats column, Floats row) {
  return ClampedIndex(row, height - 1) * hn::Set(kI32, width) + ClampedIndex(column, width - 1);
}

}  // namespace fleetloc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
