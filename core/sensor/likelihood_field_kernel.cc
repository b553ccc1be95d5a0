#include <algorithm>

#include "core/sensor/likelihood_field.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/sensor/likelihood_field_kernel.cc"
#include "hwy/foreach_target.h"
// After foreach_target.h:
#include "core/map/cell_poses-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fleetloc::HWY_NAMESPACE {

// Few beams at a time for many poses, so that the cells around their ends stay in the cache.
constexpr size_t kBeamsAtOnce = 20;
constexpr size_t kPosesAtOnce = 128;
// As many running sums as fit in registers.
constexpr size_t kSumsAtOnce = std::min<size_t>(kLanes, 8);

// Plain loads, which beat a vector gather on most processors.
HWY_INLINE void SumCells(const uint8_t* table, const uint32_t* cells, size_t beam_count,
                         uint32_t* sums) {
  for (size_t first = 0; first < kLanes; first += kSumsAtOnce) {
    uint32_t running[kSumsAtOnce] = {};
    for (const uint32_t* cell = cells + first; cell < cells + beam_count * kLanes; cell += kLanes) {
      for (size_t k = 0; k < kSumsAtOnce; ++k)
        running[k] = Unvectorized(running[k] + table[cell[k]]);
    }
    for (size_t k = 0; k < kSumsAtOnce; ++k) sums[first + k] += running[k];
  }
}

// Adds `offset` plus `scale` times the sum of the table's bytes under the beams' ends.
void SumTable(const DistanceField& distances, const uint8_t* table, std::span<const Beam> beams,
              PoseSpan poses, float offset, float scale, float* totals) {
  const int width = distances.layout().width;
  const int height = distances.layout().height;
  const CellPoseReader reader(distances, poses);
  for (size_t base = 0; base < poses.size; base += kPosesAtOnce) {
    const size_t pose_count = std::min(kPosesAtOnce, poses.size - base);
    CellPoses placed[kPosesAtOnce / kLanes];
    for (size_t i = 0; i < pose_count; i += kLanes) placed[i / kLanes] = reader.At(base + i);

    HWY_ALIGN uint32_t sums[kPosesAtOnce] = {};
    for (size_t first = 0; first < beams.size(); first += kBeamsAtOnce) {
      const auto some = beams.subspan(first, std::min(kBeamsAtOnce, beams.size() - first));
      HWY_ALIGN uint32_t cells[kPosesAtOnce * kBeamsAtOnce];
      uint32_t* next = cells;
      for (size_t i = 0; i < pose_count; i += kLanes) {
        const CellPoses pose = placed[i / kLanes];
        for (const Beam& beam : some) {
          const Floats x_m = hn::Set(kF32, beam.end_x_m);
          const Floats y_m = hn::Set(kF32, beam.end_y_m);
          const Ints index = CellIndex(width, height, pose.Column(x_m, y_m), pose.Row(x_m, y_m));
          hn::Store(hn::BitCast(kU32, index), kU32, next);
          next += kLanes;
        }
      }
      for (size_t i = 0; i < pose_count; i += kLanes)
        SumCells(table, cells + i * some.size(), some.size(), sums + i);
    }
    for (size_t i = 0; i < pose_count; i += kLanes) {
      const Floats sum = hn::ConvertTo(kF32, hn::BitCast(kI32, hn::Load(kU32, sums + i)));
      Put(Fetch(totals + base + i) + hn::MulAdd(sum, Splat(scale), Splat(offset)),
          totals + base + i);
    }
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
