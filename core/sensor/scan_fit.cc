#include "core/sensor/scan_fit.h"

#include <algorithm>
#include <cmath>

#include "core/base/lanes.h"

#include "core/map/ray_casting.h"

namespace fleetloc {
namespace {

// A beam's penalty is its negative log-likelihood, scaled so that the worst is 1. People and
// pallets are common, so a blocked beam is weak evidence against a pose. One that passes through
// something and still ends on a wall more likely met a moved obstacle than a wrong pose.
constexpr float kBlockedPenalty = 0.4F;
constexpr float kUnmappedPenalty = 0.7F;
constexpr float kPassedToWallPenalty = 0.3F;
constexpr float kThroughWallPenalty = 1;
// The part of a blocked beam's penalty that a known crowd takes off.
constexpr float kCrowdDiscount = 0.12F;

// The log-likelihood ratio of an independent hit to a beam through a wall. A whole scan is worth
// about a dozen such beams at most, because its errors are the map's and repeat.
constexpr double kEvidencePerBeam = 6;
constexpr double kEvidencePerScan = 70;

struct Verdict {
  BeamClass beam_class;
  float penalty;
};

// Ray `i` was cast until `tolerance` short of `range`; lengths are in cells.
Verdict Judge(const DistanceField& walls, const RayBatch& rays, size_t i, float range,
              float tolerance) {
  const auto entry_at = [&](float along) {
    return walls.EntryAt(rays.x[i] + along * rays.cos[i], rays.y[i] + along * rays.sin[i]);
  };
  const uint16_t end = entry_at(range);
  const float miss_sq = DistanceField::SquaredCells(end) / (tolerance * tolerance);
  const bool on_wall = miss_sq <= 1;

  // A beam that grazes a wall meets its cells well before it ends, without ever getting clear.
  const float overshoot = range - rays.length[i];
  const bool passed = overshoot > 2 * tolerance &&
                      (!on_wall || DistanceField::SquaredCells(entry_at(range - overshoot / 2)) >
                                       tolerance * tolerance);
  if (on_wall) {
    if (passed) return {BeamClass::kThroughWall, kPassedToWallPenalty};
    return {BeamClass::kHit,
            kBlockedPenalty * std::max(0.0F, miss_sq - 1 / (tolerance * tolerance)) / 2};
  }
  // Near misses are as often the map's fault as the pose's.
  const float certainty = std::min(1.0F, 0.25F + miss_sq / 4);
  if (passed || (overshoot > 1.01F * tolerance && !DistanceField::IsFree(end))) {
    return {BeamClass::kThroughWall, kThroughWallPenalty * certainty};
  }
  if (DistanceField::IsUnknown(end)) return {BeamClass::kUnmapped, kUnmappedPenalty * certainty};
  return {BeamClass::kBlocked, kBlockedPenalty * certainty};
}

}  // namespace

float MisfitInCrowd(const Fit& fit, float crowd_share) {
  return std::max(0.0F, fit.misfit - kCrowdDiscount * std::min(fit.blocked, 2 * crowd_share));
}

double Evidence(const Fit& fit) {
  return std::min<double>(kEvidencePerBeam * fit.independent_count, kEvidencePerScan);
}

HitTolerance AlignedTolerance(const DistanceField& walls) {
  // A cell and the lidar's noise, and a third of a degree.
  return {.constant_m = walls.layout().resolution_m + 0.05, .per_m = 0.005};
}

Fit FitScan(const DistanceField& walls, std::span<const Beam> beams, const Pose& map_from_base,
            const HitTolerance& tolerance, std::vector<ClassifiedBeam>* classified) {
  if (beams.empty()) return {};
  const Pose cells = walls.ToCells(map_from_base);
  const float cells_per_m = 1 / walls.layout().resolution_m;
  const float cos = std::cos(cells.yaw_rad);
  const float sin = std::sin(cells.yaw_rad);
  const auto tolerance_cells = [&](const Beam& beam) -> float {
    return (tolerance.constant_m + tolerance.per_m * beam.range_m) * cells_per_m;
  };
  int counts[4] = {};
  float penalties = 0;
  float independent_count = 0;

  RayBatch rays;
  rays.pass_specks = true;
  for (size_t first = 0; first < beams.size(); first += RayBatch::kCapacity) {
    rays.size = std::min(RayBatch::kCapacity, beams.size() - first);
    for (size_t i = 0; i < PaddedSize(rays.size); ++i) {
      const Beam& beam = beams[first + std::min(i, rays.size - 1)];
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
      const Beam& beam = beams[first + i];
      const float range = beam.range_m * cells_per_m;
      const Verdict verdict = Judge(walls, rays, i, range, tolerance_cells(beam));
      ++counts[static_cast<int>(verdict.beam_class)];
      penalties += verdict.penalty;
      independent_count += beam.independence;
      if (classified == nullptr) continue;
      const float open = rays.length[i] / range;
      classified->push_back({{beam.end_x_m, beam.end_y_m},
                             verdict.beam_class,
                             {std::lerp(beam.start_x_m, beam.end_x_m, open),
                              std::lerp(beam.start_y_m, beam.end_y_m, open)}});
    }
  }

  const float each = 1.0F / beams.size();
  const auto share = [&](BeamClass of) { return counts[static_cast<int>(of)] * each; };
  return {static_cast<int>(beams.size()),
          share(BeamClass::kHit),
          share(BeamClass::kBlocked),
          share(BeamClass::kThroughWall),
          share(BeamClass::kUnmapped),
          penalties * each,
          independent_count};
}

}  // namespace fleetloc
