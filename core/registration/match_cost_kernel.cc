#include <cmath>

#include "core/registration/match_cost.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/registration/match_cost_kernel.cc"
#include "hwy/foreach_target.h"
// After foreach_target.h:
#include "core/registration/cost_sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fleetloc::HWY_NAMESPACE {

// A patch that is not flat is held against a point, which lies anywhere on the same patch.
constexpr double kLumpWeight = 0.5;
constexpr double kLumpMissShare = 0.3;

static_assert(MatchedPatches::kCapacity % kMaxLanes == 0);

PatchCost SumMatches(const MatchedPatches& matches, const Pose& local_from_base, double scale_m) {
  const Floats cos = Splat(std::cos(local_from_base.yaw_rad));
  const Floats sin = Splat(std::sin(local_from_base.yaw_rad));
  const Floats scale_sq = Splat(scale_m * scale_m);
  const Floats one = Splat(1);
  Floats agreement = Splat(0);
  Floats support = Splat(0);
  CostSums sums = CostSums::Zero();
  for (size_t i = 0; i < matches.size; i += kLanes) {
    const Floats arm_x = cos * Fetch(matches.x_m + i) - sin * Fetch(matches.y_m + i);
    const Floats arm_y = sin * Fetch(matches.x_m + i) + cos * Fetch(matches.y_m + i);
    const Floats normal_x = cos * Fetch(matches.normal_x + i) - sin * Fetch(matches.normal_y + i);
    const Floats normal_y = sin * Fetch(matches.normal_x + i) + cos * Fetch(matches.normal_y + i);
    const Floats dx = Splat(local_from_base.x_m) + arm_x - Fetch(matches.surface_x_m + i);
    const Floats dy = Splat(local_from_base.y_m) + arm_y - Fetch(matches.surface_y_m + i);

    // The miss is the offset from the surface, projected onto the normal if there is one.
    const auto flat = normal_x * normal_x + normal_y * normal_y > Splat(0.5);
    Bowl bowl{.xx = hn::IfThenElse(flat, normal_x * normal_x, one),
              .xy = normal_x * normal_y,
              .yy = hn::IfThenElse(flat, normal_y * normal_y, one)};
    bowl.x = bowl.xx * dx + bowl.xy * dy;
    bowl.y = bowl.xy * dx + bowl.yy * dy;
    bowl.miss_sq =
        (bowl.x * bowl.x + bowl.y * bowl.y) * hn::IfThenElse(flat, one, Splat(kLumpMissShare));

    const Floats reliability = Fetch(matches.reliability + i);
    const Floats damping = scale_sq / (scale_sq + bowl.miss_sq);
    const Floats agrees =
        hn::IfThenElseZero(reliability > Splat(0), Fetch(matches.weights + i) * damping);
    const Floats held = agrees * reliability * hn::IfThenElse(flat, one, Splat(kLumpWeight));
    agreement += agrees;
    support += held;
    sums.Add(bowl, held * damping, hn::Neg(arm_y), arm_x);
  }
  return sums.ToCost(agreement, support, /*unit_m=*/1);
}

}  // namespace fleetloc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fleetloc {

HWY_EXPORT(SumMatches);

PatchCost CostOfMatches(const MatchedPatches& matches, const Pose& local_from_base,
                        double scale_m) {
  return HWY_DYNAMIC_DISPATCH(SumMatches)(matches, local_from_base, scale_m);
}

}  // namespace fleetloc
#endif
