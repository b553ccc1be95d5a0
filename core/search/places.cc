#include "core/search/places.h"

#include <algorithm>

#include "core/registration/map_alignment.h"
#include "core/search/branch_and_bound.h"

namespace fleetloc {
namespace {

// The most poses that are aligned and cast.
constexpr size_t kMaxChecked = 100;
// The share of the end points that may miss, and how many more than at the best pose.
constexpr double kMaxMiss = 0.6;
constexpr double kMissMargin = 0.2;

// In a crowd, the best fit of all the end points is one that puts the people on walls.
std::vector<Sample> WithoutPeople(std::span<const Sample> samples) {
  constexpr float kLeastStanding = 0.3F;
  constexpr size_t kFewestToSearchBy = 8;
  std::vector<Sample> kept(samples.begin(), samples.end());
  std::erase_if(kept, [](const Sample& sample) { return sample.standing < kLeastStanding; });
  if (kept.size() < kFewestToSearchBy) kept.assign(samples.begin(), samples.end());
  return kept;
}

}  // namespace

std::vector<Place> FindPlaces(const DistanceField& walls, const SearchGrid& grid,
                              const PlaceQuery& query) {
  const View& view = query.view;
  std::vector<Pose> poses = FindPoses(grid, WithoutPeople(view.samples()),
                                      {.region = query.region,
                                       .max_miss = kMaxMiss,
                                       .margin = kMissMargin,
                                       .budget = query.budget,
                                       .max_poses = kMaxChecked,
                                       .executor = query.executor});
  poses.insert(poses.begin(), query.hints.begin(), query.hints.end());
  const Covariance rough = Covariance::FromSigmas(1.5 * grid.layout().resolution_m, 0.05);
  MapAligner aligner;
  std::vector<Place> checked;
  checked.reserve(poses.size());
  for (const Pose& pose : poses) {
    const GaussianPose aligned = aligner.Align(walls, view.patches(), {pose, rough}, pose).pose;
    checked.push_back(
        {aligned, FitScan(walls, view.samples(), aligned.mean, AlignedTolerance(walls))});
  }
  std::ranges::stable_sort(checked, {}, [](const Place& place) { return -place.fit.evidence; });

  std::vector<Place> places;
  for (const Place& place : checked) {
    const auto same = [&](const Place& better) {
      return IsSamePlace(better.map_from_base.mean, place.map_from_base.mean);
    };
    if (std::ranges::none_of(places, same)) places.push_back(place);
  }
  return places;
}

}  // namespace fleetloc
