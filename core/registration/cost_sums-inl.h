// Adds patches up to a PatchCost. Highway includes this once for each instruction set.
#if defined(FLEETLOC_COST_SUMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FLEETLOC_COST_SUMS_INL_H
#undef FLEETLOC_COST_SUMS_INL_H
#else
#define FLEETLOC_COST_SUMS_INL_H
#endif

#include "core/base/vectors-inl.h"
#include "core/registration/descent.h"

HWY_BEFORE_NAMESPACE();
namespace fleetloc::HWY_NAMESPACE {

// Half the squared distance from a surface near each point. Its gradient leads from the surface to
// the point, and its Hessian projects onto the surface's normal.
struct Bowl {
  Floats miss_sq, x, y, xx, xy, yy;
};

struct CostSums {
  static HWY_INLINE CostSums Zero() {
    const Floats zero = Splat(0);
    return {zero, zero, zero, zero, zero, zero, zero, zero, zero, zero, zero};
  }

  // The swing is how each patch moves as the pose turns.
  HWY_INLINE void Add(const Bowl& bowl, Floats pull, Floats swing_x, Floats swing_y) {
    const Floats turned_x = pull * (bowl.xx * swing_x + bowl.xy * swing_y);
    const Floats turned_y = pull * (bowl.xy * swing_x + bowl.yy * swing_y);
    pulls += pull;
    leverage += pull * (swing_x * swing_x + swing_y * swing_y);
    x += pull * bowl.x;
    y += pull * bowl.y;
    yaw += pull * (bowl.x * swing_x + bowl.y * swing_y);
    xx += pull * bowl.xx;
    xy += pull * bowl.xy;
    yy += pull * bowl.yy;
    x_yaw += turned_x;
    y_yaw += turned_y;
    yaw_yaw += turned_x * swing_x + turned_y * swing_y;
  }

  // `unit_m` is that of the lengths that were added.
  HWY_INLINE PatchCost ToCost(Floats agreement, Floats support, double unit_m) const {
    const double area = unit_m * unit_m;
    return {.agreement = Total(agreement),
            .support = Total(support),
            .gradient = {Total(x) * unit_m, Total(y) * unit_m, Total(yaw) * area},
            .hessian = {Total(xx), Total(xy), Total(x_yaw) * unit_m, Total(yy),
                        Total(y_yaw) * unit_m, Total(yaw_yaw) * area},
            .pull = Total(pulls),
            .leverage = Total(leverage) * area};
  }

  Floats pulls, leverage, x, y, yaw, xx, xy, x_yaw, yy, y_yaw, yaw_yaw;
};

}  // namespace fleetloc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
