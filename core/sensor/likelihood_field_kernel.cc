#include "core/sensor/likelihood_field.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/sensor/likelihood_field_kernel.cc"
#include "hwy/foreach_target.h"
// After foreach_target.h:
#include "core/map/cell_poses-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fleetloc::HWY_NAMESPACE {

// Adds `offset` plus `scale` times the sum of the table's bytes under the beams' ends.
void SumTable(const DistanceField& distances, const uint8_t* table, std::span<const Beam> beams,
              PoseSpan poses, float offset, float scale, float* sums) {
  const int width = distances.layout().width;
  const int height = distances.layout().height;
  const CellPoseReader reader(distances, poses);
  for (size_t i = 0; i < poses.size; i += kLanes) {
    const CellPoses pose = reader.At(i);
    Ints sum = hn::Zero(kI32);
    for (const Beam& beam : beams) {
      const Floats x_m = hn::Set(kF32, beam.end_x_m);
      const Floats y_m = hn::Set(kF32, beam.end_y_m);
      const Ints index = CellIndex(width, height, pose.Column(x_m, y_m), pose.Row(x_m, y_m));
      sum += hn::And(GatherWords(table, index), hn::Set(kI32, 0xFF));
    }
    Put(Fetch(sums + i) + hn::MulAdd(hn::ConvertTo(kF32, sum), Splat(scale), Splat(offset)),
        sums + i);
  }
}

}  // namespace fleetloc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fleetloc {

HWY_EXPORT(SumTable);

void LikelihoodField::AddLogLikelihoods(std::span<const Beam> beams, double exponent,
                                        PoseSpan map_from_base, float* log_likelihoods) const {
  HWY_DYNAMIC_DISPATCH(SumTable)
  (distances_, steps_below_peak_.get(), beams, map_from_base, exponent * log_peak_ * beams.size(),
   -exponent * log_step_, log_likelihoods);
}

}  // namespace fleetloc
#endif
