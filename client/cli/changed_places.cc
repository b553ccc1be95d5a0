#include "client/cli/changed_places.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <utility>

#include "core/geometry/polygon.h"

namespace fleetloc::cli {
namespace {

using ChangePatch = v1::GetMapChangesResponse::Patch;
using PatchesBySquare = std::map<std::pair<double, double>, std::vector<const ChangePatch*>>;

// Patches in squares of this side that touch are one place.
constexpr double kSquareSideM = 1;
constexpr double kBoxStepM = 0.5;

// Removes the first square, and all that are joined to it.
std::vector<const ChangePatch*> TakeJoinedPatches(PatchesBySquare& squares) {
  std::vector<const ChangePatch*> patches;
  std::vector open = {squares.begin()->first};
  while (!open.empty()) {
    const auto [x, y] = open.back();
    open.pop_back();
    const auto square = squares.extract({x, y});
    if (square.empty()) continue;
    patches.insert(patches.end(), square.mapped().begin(), square.mapped().end());
    for (const int dx : {-1, 0, 1}) {
      for (const int dy : {-1, 0, 1}) open.emplace_back(x + dx, y + dy);
    }
  }
  return patches;
}

ChangedPlace PlaceOfPatches(const std::vector<const ChangePatch*>& patches, double patch_side_m) {
  ChangedPlace place;
  std::vector<Point> centres;
  for (const ChangePatch* patch : patches) {
    centres.push_back({patch->x_m(), patch->y_m()});
    ++(patch->kind() == ChangePatch::KIND_APPEARED ? place.appeared_patches
                                                   : place.vanished_patches);
  }
  // A whole side, since a patch may be turned with its grid.
  const auto below = [&](double m) {
    return kBoxStepM * std::floor((m - patch_side_m) / kBoxStepM);
  };
  const auto above = [&](double m) {
    return kBoxStepM * std::ceil((m + patch_side_m) / kBoxStepM);
  };
  const Region box = BoundingBox(centres);
  place.box = {.min = {below(box.min.x_m), below(box.min.y_m)},
               .max = {above(box.max.x_m), above(box.max.y_m)}};
  return place;
}

}  // namespace

std::vector<ChangedPlace> FindChangedPlaces(const v1::GetMapChangesResponse& changes) {
  PatchesBySquare squares;
  for (const ChangePatch& patch : changes.patches()) {
    squares[{std::floor(patch.x_m() / kSquareSideM), std::floor(patch.y_m() / kSquareSideM)}]
        .push_back(&patch);
  }
  std::vector<ChangedPlace> places;
  while (!squares.empty()) {
    places.push_back(PlaceOfPatches(TakeJoinedPatches(squares), changes.patch_side_m()));
  }
  std::ranges::stable_sort(places, std::greater(), [](const ChangedPlace& place) {
    return place.appeared_patches + place.vanished_patches;
  });
  return places;
}

}  // namespace fleetloc::cli
