#include "core/sensor/scan_fit.h"

#include <algorithm>
#include <cmath>

#include "core/base/lanes.h"
#include "core/map/ray_casting.h"
#include "core/sensor/evidence.h"

namespace fleetloc {
namespace {

// A wall is never placed better than to a cell, or than this where the cells are finer.
constexpr double kFinestM = 0.05;

// Ray `i` was cast until `tolerance` short of `range`; lengths are in cells.
SampleFit Judge(const DistanceField& walls, const RayBatch& rays, size_t i, float range,
                float tolerance) {
  const auto entry_at = [&](float along) {
    return walls.EntryAt(rays.x[i] + along * rays.cos[i], rays.y[i] + along * rays.sin[i]);
  };
  const uint16_t end = entry_at(range);
  const float tolerance_sq = tolerance * tolerance;
  const bool on_wall = DistanceField::SquaredCells(end) <= tolerance_sq;

  // A beam that grazes a wall meets its cells well before it ends, without ever getting clear.
  const float overshoot = range - rays.length[i];
  const bool passed =
      overshoot > 2 * tolerance &&
      (!on_wall || DistanceField::SquaredCells(entry_at(range - overshoot / 2)) > tolerance_sq);
  BeamClass beam_class = DistanceField::IsUnknown(end) ? BeamClass::kUnmapped : BeamClass::kBlocked;
  if (overshoot > 1.01F * tolerance && !DistanceField::IsFree(end)) {
    beam_class = BeamClass::kThroughWall;
  }
  if (on_wall) beam_class = BeamClass::kHit;
  if (passed) beam_class = BeamClass::kThroughWall;

  const float cell_m = walls.layout().resolution_m;
  const float exact = std::max<float>(1, kFinestM / cell_m);
  return {beam_class, tolerance * cell_m,
          std::max(0.0F, DistanceField::SquaredCells(end) - exact * exact) / tolerance_sq};
}

}  // namespace

HitTolerance AlignedTolerance(const DistanceField& walls) {
  // A cell and the lidar's noise, and a third of a degree.
  return {.constant_m = std::max(walls.layout().resolution_m, kFinestM) + 0.05, .per_m = 0.005};
}

Fit FitScan(const DistanceField& walls, std::span<const Sample> samples, const Pose& map_from_base,
            const HitTolerance& tolerance, std::vector<ClassifiedBeam>* classified) {
  if (samples.empty()) return {};
  const Pose cells = walls.ToCells(map_from_base);
  const float cells_per_m = 1 / walls.layout().resolution_m;
  const float cos = std::cos(cells.yaw_rad);
  const float sin = std::sin(cells.yaw_rad);
  const auto tolerance_cells = [&](const Beam& beam) -> float {
    return tolerance.At(beam.range_m) * cells_per_m;
  };
  int counts[4] = {};
  Evidence evidence;

  RayBatch rays;
  rays.pass_specks = true;
  for (size_t first = 0; first < samples.size(); first += RayBatch::kCapacity) {
    rays.size = std::min(RayBatch::kCapacity, samples.size() - first);
    for (size_t i = 0; i < PaddedSize(rays.size); ++i) {
      const Beam& beam = samples[first + std::min(i, rays.size - 1)].beam;
      const float along_x = (beam.end_x_m - beam.start_x_m) / beam.range_m;
      const float along_y = (beam.end_y_m - beam.start_y_m) / beam.range_m;
      rays.x[i] = cells.x_m + (cos * beam.start_x_m - sin * beam.start_y_m) * cells_per_m;
      rays.y[i] = cells.y_m + (sin * beam.start_x_m + cos * beam.start_y_m) * cells_per_m;
      rays.cos[i] = cos * along_x - sin * along_y;
      rays.sin[i] = sin * along_x + cos * along_y;
      // The last stretch, close to the wall, takes the most steps and decides nothing.
      rays.length[i] = std::max(0.0F, beam.range_m * cells_per_m - tolerance_cells(beam));
    }
    CastRays(walls, rays);
    for (size_t i = 0; i < rays.size; ++i) {
      const Beam& beam = samples[first + i].beam;
      const float range = beam.range_m * cells_per_m;
      const SampleFit verdict = Judge(walls, rays, i, range, tolerance_cells(beam));
      ++counts[static_cast<int>(verdict.beam_class)];
      evidence.Add(samples[first + i], verdict);
      if (classified == nullptr) continue;
      const float open = rays.length[i] / range;
      classified->push_back({{beam.end_x_m, beam.end_y_m},
                             verdict.beam_class,
                             {std::lerp(beam.start_x_m, beam.end_x_m, open),
                              std::lerp(beam.start_y_m, beam.end_y_m, open)}});
    }
  }

  const float each = 1.0F / samples.size();
  const auto share = [&](BeamClass of) { return counts[static_cast<int>(of)] * each; };
  return {static_cast<int>(samples.size()), share(BeamClass::kHit),
          share(BeamClass::kBlocked),       share(BeamClass::kThroughWall),
          share(BeamClass::kUnmapped),      static_cast<float>(evidence.LogRatio())};
}

double PerfectEvidence(std::span<const Sample> samples, const HitTolerance& tolerance) {
  Evidence evidence;
  for (const Sample& sample : samples) {
    evidence.Add(sample, {.tolerance_m = tolerance.At(sample.beam.range_m)});
  }
  return evidence.LogRatio();
}

}  // namespace fleetloc
