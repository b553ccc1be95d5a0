#include "core/registration/map_alignment.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/lanes.h"
#include "core/map/movability.h"
#include "core/registration/map_cost.h"

namespace fleetloc {
namespace {

// Lengths go by the map's cells, or by a lidar's noise where the cells are finer than that.
constexpr double kFinestUnitM = 0.04;
constexpr double kPatchSigmaUnits = 0.7;
// The returns on a typical patch.
constexpr double kPatchWeight = 2;
// How far a map's frame wanders from one view to the next, as mapping runs bend it.
constexpr double kBendM = 0.05;
constexpr double kBendRad = 0.01;
// So few patches cannot tell a bend from their own noise, and get less room to move the pose.
constexpr size_t kFewPatches = 16;
constexpr double kBendOfFewM = 0.04;
// Alignment finds walls from no further than this, however wide the prior is.
constexpr double kWidestSigmaM = 0.3;
constexpr double kWidestSigmaRad = 0.05;

// A patch this far from every wall, beyond what the pose's uncertainty explains, is on something
// unmapped, and so are the patches next to it.
constexpr double kStrayUnits = 1.6;
constexpr float kUnmappedThingM = 0.3F;

double UnitM(const DistanceField& walls) {
  return std::max(walls.layout().resolution_m, kFinestUnitM);
}

}  // namespace

void ScaleByMovability(const DistanceField& walls, const Patches& patches,
                       const Pose& map_from_base, const MovabilityTable& factors,
                       std::span<float> weights) {
  const Pose in_cells = walls.ToCells(map_from_base);
  const float cos = std::cos(in_cells.yaw_rad) / walls.layout().resolution_m;
  const float sin = std::sin(in_cells.yaw_rad) / walls.layout().resolution_m;
  const float column = in_cells.x_m;
  const float row = in_cells.y_m;
  for (size_t i = 0; i < patches.size; ++i) {
    weights[i] *= factors[walls.MovabilityAt(column + cos * patches.x_m[i] - sin * patches.y_m[i],
                                             row + sin * patches.x_m[i] + cos * patches.y_m[i])];
  }
}

Alignment MapAligner::Align(const DistanceField& walls, const Patches& patches,
                            const GaussianPose& prior, const Pose& start) {
  const double bend_m = patches.size < kFewPatches ? kBendOfFewM : kBendM;
  const Covariance bend = Covariance::FromSigmas(bend_m, kBendRad);
  const Covariance spread = prior.covariance + bend;
  const double sigma_m = std::min(LargestSigma(spread), kWidestSigmaM);
  const Patches mapped = WithoutUnmappedThings(
      walls, patches, start, sigma_m, std::min(std::sqrt(spread.yaw_yaw), kWidestSigmaRad));
  const Pose map_from_grid{.yaw_rad = walls.layout().map_from_grid.yaw_rad};
  const auto cost = [&](const Pose& pose, double scale_m) {
    PatchCost in_map = CostOnMap(walls, mapped, pose, scale_m);
    const Point gradient = map_from_grid * Point{in_map.gradient[0], in_map.gradient[1]};
    in_map.gradient[0] = gradient.x_m;
    in_map.gradient[1] = gradient.y_m;
    in_map.hessian = Rotated(in_map.hessian, map_from_grid.yaw_rad);
    return in_map;
  };
  return Descend({.cost = cost,
                  .weight = std::reduce(patches.weights, patches.weights + patches.size),
                  .patch_weight = kPatchWeight,
                  .sigma_m = kPatchSigmaUnits * UnitM(walls),
                  .reach_m = sigma_m > 2 * bend_m ? 2 * sigma_m : 0,
                  .slack = bend},
                 prior, start);
}

Alignment MapAligner::AlignPart(const DistanceField& walls, const View& view, size_t part,
                                const GaussianPose& prior) {
  // A part's own arrays are not padded, so the others' patches get no weight instead.
  Patches patches = view.patches();
  const Patches own = view.standing(part);
  const ptrdiff_t first = own.x_m - patches.x_m;
  part_weights_.assign(PaddedSize(patches.size), 0);
  std::copy_n(patches.weights + first, own.size, part_weights_.begin() + first);
  patches.weights = part_weights_.data();
  return Align(walls, patches, prior, prior.mean);
}

// A robust loss is not enough: the side of a person who stands by a wall is near enough to pull.
Patches MapAligner::WithoutUnmappedThings(const DistanceField& walls, Patches patches,
                                          const Pose& map_from_base, double sigma_m,
                                          double sigma_rad) {
  const size_t size = PaddedSize(patches.size);
  strays_.resize(size);
  MarkStrayPatches(walls, patches, map_from_base, kStrayUnits * UnitM(walls) + sigma_m,
                   2 * sigma_rad, strays_.data());
  weights_.assign(patches.weights, patches.weights + size);
  const auto near = [&](size_t a, size_t b) {
    const float dx = patches.x_m[a] - patches.x_m[b];
    const float dy = patches.y_m[a] - patches.y_m[b];
    return dx * dx + dy * dy < kUnmappedThingM * kUnmappedThingM;
  };
  for (size_t i = 0; i < size; ++i) {
    if (strays_[i] == 0) continue;
    weights_[i] = 0;
    for (size_t j = i + 1; j < size && strays_[j] == 0 && near(i, j); ++j) weights_[j] = 0;
    for (size_t j = i; j > 0 && strays_[j - 1] == 0 && near(i, j - 1); --j) weights_[j - 1] = 0;
  }
  patches.weights = weights_.data();
  if (walls.has_movability()) DiscountMovableThings(walls, patches, map_from_base);
  return patches;
}

// The weights keep their sum, so a view of nothing but goods still holds the pose.
void MapAligner::DiscountMovableThings(const DistanceField& walls, const Patches& patches,
                                       const Pose& map_from_base) {
  const float before = std::reduce(weights_.begin(), weights_.end());
  ScaleByMovability(walls, patches, map_from_base, AlignmentWeights(), weights_);
  const float after = std::reduce(weights_.begin(), weights_.end());
  if (after == 0) return;
  for (float& weight : weights_) weight *= before / after;
}

}  // namespace fleetloc
