#include "core/sensor/scan_fit.h"

#include <algorithm>
#include <cmath>

#include "core/base/lanes.h"
#include "core/base/tune.h"
#include "core/map/ray_casting.h"

namespace fleetloc {
namespace {

// People and pallets are common, so a blocked beam is weak evidence against a pose. A beam that
// passes through something and still ends on a wall more likely met a moved obstacle or a stray
// cell than a wrong pose.
TUNE(kBlockedPenalty, 0.4);
TUNE(kUnmappedPenalty, 0.7);
TUNE(kPassedToWallPenalty, 0.3);
constexpr float kThroughWallPenalty = 1;
TUNE(kTol, 0.05);
TUNE(kBlockedNear, 0.4);
TUNE(kBlockedSlope, 0);
TUNE(kBlockedMax, 0.6);
TUNE(kTolPerM, 0.005);

TUNE(kEvidencePerBeam, 6);
TUNE(kEvidencePerScan, 70);

TUNE(kCrowdDiscount, 0.12);
TUNE(kCrowdRoom, 2);

struct Verdict {
  BeamClass beam_class;
  float penalty;
};

// For ray `i`, cast until `range`; lengths are in cells.
Verdict Judge(const DistanceField& walls, const RayBatch& rays, size_t i, float range,
              float tolerance) {
  const auto entry_at = [&](float along) {
    return walls.EntryAt(rays.column[i] + along * rays.cos[i], rays.row[i] + along * rays.sin[i]);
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
  if (passed || (overshoot > 0 && !DistanceField::IsFree(end))) {
    return {BeamClass::kThroughWall, kThroughWallPenalty * certainty};
  }
  if (DistanceField::IsUnknown(end)) return {BeamClass::kUnmapped, kUnmappedPenalty * certainty};
  return {BeamClass::kBlocked,
          std::min<float>(kBlockedMax,
                          kBlockedNear + kBlockedSlope * range * walls.layout().resolution_m) *
              certainty};
}

}  // namespace

float MisfitInCrowd(const Fit& fit, float crowd_share) {
  return std::max(0.0F,
                  fit.misfit - kCrowdDiscount * std::min(fit.blocked, kCrowdRoom * crowd_share));
}

double Evidence(const Fit& fit) {
  return std::min<double>(kEvidencePerBeam * fit.independent_count, kEvidencePerScan);
}

HitTolerance AlignedTolerance(const DistanceField& walls) {
  return {.constant_m = kTol + walls.layout().resolution_m, .per_m = kTolPerM};
}

Fit FitScan(const DistanceField& walls, std::span<const Beam> beams, const Pose& map_from_base,
            const HitTolerance& tolerance, std::vector<ClassifiedBeam>* classified) {
  if (beams.empty()) return {};
  const Pose cells = walls.ToCells(map_from_base);
  const float cells_per_m = 1 / walls.layout().resolution_m;
  const float cos = std::cos(cells.yaw_rad);
  const float sin = std::sin(cells.yaw_rad);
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
      rays.column[i] = cells.x_m + (cos * beam.start_x_m - sin * beam.start_y_m) * cells_per_m;
      rays.row[i] = cells.y_m + (sin * beam.start_x_m + cos * beam.start_y_m) * cells_per_m;
      rays.cos[i] = cos * along_x - sin * along_y;
      rays.sin[i] = sin * along_x + cos * along_y;
      rays.length[i] = beam.range_m * cells_per_m;
    }
    CastRays(walls, rays);
    for (size_t i = 0; i < rays.size; ++i) {
      const Beam& beam = beams[first + i];
      const float range = beam.range_m * cells_per_m;
      const Verdict verdict = Judge(walls, rays, i, range,
                                    tolerance.constant_m * cells_per_m + tolerance.per_m * range);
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
