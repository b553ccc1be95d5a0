#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/map/ray_casting.h"
#include "core/sensor/beam_model.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/sensor/beam_model_kernel.cc"
#include "hwy/foreach_target.h"
// After foreach_target.h:
#include "core/map/cell_poses-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fleetloc::HWY_NAMESPACE {

// The standard normal's mass beyond `sigmas` >= 0, within 1e-7 (Abramowitz and Stegun, 26.2.17).
HWY_INLINE Floats NormalTail(Floats sigmas) {
  if (hn::AllTrue(kF32, sigmas > Splat(5.5))) return Splat(0);
  const Floats t = Splat(1) / hn::MulAdd(sigmas, Splat(0.2316419), Splat(1));
  Floats series = Splat(1.330274429);
  for (const double coefficient : {-1.821255978, 1.781477937, -0.356563782, 0.319381530}) {
    series = hn::MulAdd(series, t, Splat(coefficient));
  }
  return series * t * Splat(std::numbers::inv_sqrtpi / std::numbers::sqrt2) *
         hn::Exp(kF32, hn::Max(sigmas * sigmas * Splat(-0.5), Splat(-60)));
}

// `expected` is in units of `unit_m`.
void AddLogDensities(const BeamModel::Mixture& mixture, const Beam& beam, const float* expected,
                     float unit_m, size_t count, float exponent, float* sums) {
  const double peak = mixture.hit / (mixture.sigma_m * std::sqrt(2 * std::numbers::pi));
  const double flat = beam.returned() ? mixture.random / beam.max_range_m : mixture.no_return;
  const double early =
      mixture.cut_short * mixture.lambda_per_m * std::exp(-mixture.lambda_per_m * beam.range_m);
  const Floats log_peak = Splat(std::log(peak));
  const Floats per_sigma = Splat(1 / mixture.sigma_m);
  const Floats range_m = Splat(beam.range_m);
  const Floats max_m = Splat(beam.max_range_m);

  for (size_t i = 0; i < count; i += kLanes) {
    const Floats expected_m = hn::Min(Fetch(expected + i) * Splat(unit_m), max_m);
    const Floats miss = (range_m - expected_m) * per_sigma;
    const Floats log_bell = miss * miss * Splat(-0.5);
    Floats log_density = log_bell + log_peak;
    if (mixture.hit < 1) {
      const Floats kept = Splat(1) - NormalTail(expected_m * per_sigma) -
                          NormalTail((max_m - expected_m) * per_sigma);
      const Floats hit = Splat(peak) * hn::Exp(kF32, hn::Max(log_bell, Splat(-60))) / kept;
      const Floats unblocked = hn::Exp(kF32, expected_m * Splat(-mixture.lambda_per_m));
      const Floats cut_short = hn::IfThenElseZero(
          range_m <= expected_m, Splat(early) / hn::Max(Splat(1) - unblocked, Splat(1e-7)));
      log_density = hn::Log(kF32, hit + cut_short + Splat(flat + 1e-35));
    }
    Put(hn::MulAdd(log_density, Splat(exponent), Fetch(sums + i)), sums + i);
  }
}

// Casts one beam from many poses at a time: those of a cloud take much the same path. `reader` and
// `cast` work in units of `unit_m`.
template <typename Cast>
void Score(const BeamModel::Mixture& mixture, const CellPoseReader& reader, double unit_m,
           const Cast& cast, std::span<const Beam> beams, float exponent, size_t count,
           float* sums) {
  CellPoses starts[RayBatch::kCapacity / kLanes];
  RayBatch rays;
  for (size_t first = 0; first < count; first += RayBatch::kCapacity) {
    rays.size = std::min(RayBatch::kCapacity, count - first);
    for (size_t i = 0; i < rays.size; i += kLanes) starts[i / kLanes] = reader.At(first + i);
    for (const Beam& beam : beams) {
      const Floats x_m = Splat(beam.start_x_m);
      const Floats y_m = Splat(beam.start_y_m);
      const Floats along_x = Splat((beam.end_x_m - beam.start_x_m) / beam.range_m * unit_m);
      const Floats along_y = Splat((beam.end_y_m - beam.start_y_m) / beam.range_m * unit_m);
      for (size_t i = 0; i < rays.size; i += kLanes) {
        const CellPoses& pose = starts[i / kLanes];
        Put(pose.Column(x_m, y_m), rays.x + i);
        Put(pose.Row(x_m, y_m), rays.y + i);
        Put(pose.cos * along_x - pose.sin * along_y, rays.cos + i);
        Put(pose.sin * along_x + pose.cos * along_y, rays.sin + i);
        Put(Splat(beam.max_range_m / unit_m), rays.length + i);
      }
      cast(rays);
      AddLogDensities(mixture, beam, rays.length, unit_m, rays.size, exponent, sums + first);
    }
  }
}

void ScoreOnGrid(const BeamModel::Mixture& mixture, const DistanceField& walls,
                 std::span<const Beam> beams, float exponent, PoseSpan poses, float* sums) {
  const auto cast = [&](RayBatch& rays) { CastRays(walls, rays); };
  Score(mixture, CellPoseReader(walls, poses), walls.layout().resolution_m, cast, beams, exponent,
        poses.size, sums);
}

void ScoreOnPlan(const BeamModel::Mixture& mixture, const IndexedFloorPlan& walls,
                 std::span<const Beam> beams, float exponent, PoseSpan poses, float* sums) {
  const auto cast = [&](RayBatch& rays) { CastRays(walls, poses.origin, rays); };
  Score(mixture, CellPoseReader(poses), 1, cast, beams, exponent, poses.size, sums);
}

}  // namespace fleetloc::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fleetloc {

HWY_EXPORT(AddLogDensities);
HWY_EXPORT(ScoreOnGrid);
HWY_EXPORT(ScoreOnPlan);

double BeamModel::Density(double range_m, double expected_m, double max_range_m) const {
  const Beam beam{.range_m = static_cast<float>(range_m),
                  .max_range_m = static_cast<float>(max_range_m)};
  const float expected[kMaxLanes] = {static_cast<float>(expected_m)};
  float log_density[kMaxLanes] = {};
  HWY_DYNAMIC_DISPATCH(AddLogDensities)(mixture_, beam, expected, 1, 1, 1, log_density);
  return std::exp(log_density[0]);
}

void BeamModel::AddLogLikelihoods(const DistanceField& walls, std::span<const Beam> beams,
                                  double exponent, PoseSpan map_from_base,
                                  float* log_likelihoods) const {
  HWY_DYNAMIC_DISPATCH(ScoreOnGrid)(mixture_, walls, beams, exponent, map_from_base,
                                    log_likelihoods);
}

void BeamModel::AddLogLikelihoods(const IndexedFloorPlan& walls, std::span<const Beam> beams,
                                  double exponent, PoseSpan map_from_base,
                                  float* log_likelihoods) const {
  HWY_DYNAMIC_DISPATCH(ScoreOnPlan)(mixture_, walls, beams, exponent, map_from_base,
                                    log_likelihoods);
}

}  // namespace fleetloc
#endif
