#include "core/sensor/sighting_fit.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/sensor/sighting_fit_kernel.cc"
#include "hwy/foreach_target.h"
// After foreach_target.h:
#include "core/base/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fleetloc::HWY_NAMESPACE {

// The size of atan2(left, ahead).
HWY_INLINE Floats AngleOff(Floats ahead, Floats left) {
  const Floats acute = hn::Atan(kF32, hn::Abs(left) / hn::Max(hn::Abs(ahead), Splat(1e-12)));
  return hn::IfThenElse(ahead < Splat(0), Splat(std::numbers::pi) - acute, acute);
}

void FindLeastMisfits(const SightingFit& fit, PoseSpan poses, std::span<const Point> landmarks,
                      double limit, float* misfits) {
  const Floats range_m = Splat(fit.range_m.value_or(0));
  const Floats sigmas_per_m = Splat(fit.range_m ? 1 / fit.range_sigma_m : 0);
  const Floats sigmas_per_rad = Splat(1 / fit.bearing_sigma_rad);
  for (size_t i = 0; i < poses.size; i += kLanes) {
    const Floats heading_rad =
        WrapAngles(Fetch(poses.yaw_rad + i) + Splat(fit.bearing_rad.value_or(0)));
    const Floats cos = hn::Cos(kF32, heading_rad);
    const Floats sin = hn::Sin(kF32, heading_rad);
    Floats least = Splat(limit);
    for (const Point& landmark : landmarks) {
      const Floats dx_m = Splat(landmark.x_m - poses.origin.x_m) - Fetch(poses.x_m + i);
      const Floats dy_m = Splat(landmark.y_m - poses.origin.y_m) - Fetch(poses.y_m + i);
      const Floats range_error = (hn::Sqrt(dx_m * dx_m + dy_m * dy_m) - range_m) * sigmas_per_m;
      Floats misfit = range_error * range_error;
      if (fit.bearing_rad) {
        const Floats bearing_error =
            AngleOff(cos * dx_m + sin * dy_m, cos * dy_m - sin * dx_m) * sigmas_per_rad;
        misfit += bearing_error * bearing_error;
      }
      least = hn::Min(least, misfit);
    }
    Put(least, misfits + i);
  }
}

void AddLogFits(const float* misfits, size_t count, double floor, float* sums) {
  for (size_t i = 0; i < count; i += kLanes) {
    Floats log_fit = Fetch(misfits + i) * Splat(-0.5);
    if (floor > 0) {
      const Floats fit = hn::Exp(kF32, hn::Max(log_fit, Splat(-80)));
      log_fit = hn::Log(kF32, hn::MulAdd(fit, Splat(1 - floor), Splat(floor)));
    }
    Put(Fetch(sums + i) + log_fit, sums + i);
  }
}

}  // namespace fleetloc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fleetloc {

HWY_EXPORT(FindLeastMisfits);
HWY_EXPORT(AddLogFits);

void SightingFit::LeastMisfits(PoseSpan map_from_base, std::span<const Point> landmarks,
                               double limit, float* misfits) const {
  HWY_DYNAMIC_DISPATCH(FindLeastMisfits)(*this, map_from_base, landmarks, limit, misfits);
}

void AddFlooredLogFits(const float* misfits, size_t count, double floor, float* log_likelihoods) {
  HWY_DYNAMIC_DISPATCH(AddLogFits)(misfits, count, floor, log_likelihoods);
}

}  // namespace fleetloc
#endif
