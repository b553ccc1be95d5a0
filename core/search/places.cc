#include "core/search/places.h"

#include <algorithm>

#include "core/base/lanes.h"
#include "core/search/alignment.h"
#include "core/search/branch_and_bound.h"

namespace fleetloc {
namespace {

// The most poses that are aligned and cast.
constexpr size_t kMaxChecked = 200;
// How far behind the best a pose may be: by its end points, and then by its misfit.
constexpr double kMissMargin = 0.2;
constexpr float kMisfitMargin = 0.2F;

// The end-point cost of a pose with this misfit, at most. That cost counts a blocked beam in full.
double MaxMissFor(float max_misfit) { return std::min(0.6, 0.05 + 1.8 * max_misfit); }

// Every so many points of a dense scan, each with the weight of those that it stands for.
class SparsePoints {
 public:
  explicit SparsePoints(const WeightedPoints& all) {
    const size_t stride = (all.weights.size() + kMaxCount - 1) / kMaxCount;
    for (size_t first = 0; first < all.weights.size(); first += stride, ++count_) {
      // Some drivers leave every other reading empty.
      const size_t last = std::min(first + stride, all.weights.size()) - 1;
      size_t i = first;
      while (i < last && all.weights[i] == 0) ++i;
      x_m_[count_] = all.x_m[i];
      y_m_[count_] = all.y_m[i];
      weights_[count_] = all.weights[i] * stride;
    }
  }

  WeightedPoints points() const {
    const size_t size = PaddedSize(count_);
    return {{x_m_, size}, {y_m_, size}, {weights_, size}};
  }

 private:
  static constexpr size_t kMaxCount = PaddedSize(180);

  size_t count_ = 0;
  float x_m_[kMaxCount] = {};
  float y_m_[kMaxCount] = {};
  float weights_[kMaxCount] = {};
};

}  // namespace

std::vector<Place> FindPlaces(const DistanceField& walls, const SearchGrid& grid,
                              const PlaceQuery& query) {
  const std::vector<Pose> poses = FindPoses(grid, query.beams,
                                            {.region = query.region,
                                             .max_miss = MaxMissFor(query.max_misfit),
                                             .margin = kMissMargin,
                                             .budget = query.budget,
                                             .max_poses = kMaxChecked});
  const Covariance rough = Covariance::FromSigmas(1.5 * grid.layout().resolution_m, 0.05);
  const SparsePoints sparse(query.points);
  Aligner aligner;
  std::vector<Place> checked;
  for (const Pose& pose : poses) {
    const GaussianPose aligned =
        aligner.Align(walls, sparse.points(), {pose, rough}, pose).map_from_base;
    const Fit fit = FitScan(walls, query.beams, aligned.mean, AlignedTolerance(walls));
    if (fit.misfit <= query.max_misfit) checked.push_back({aligned, fit});
  }
  std::ranges::stable_sort(checked, {}, [](const Place& place) { return place.fit.misfit; });

  std::vector<Place> places;
  for (const Place& place : checked) {
    if (place.fit.misfit > checked.front().fit.misfit + kMisfitMargin) break;
    const auto same = [&](const Place& better) {
      return IsSamePlace(better.map_from_base.mean, place.map_from_base.mean);
    };
    if (std::ranges::none_of(places, same)) places.push_back(place);
  }
  // The best is reported at once. The others get all of the next scan.
  if (!places.empty() && sparse.points().weights.size() < query.points.weights.size()) {
    GaussianPose& best = places.front().map_from_base;
    best = aligner.Align(walls, query.points, {best.mean, rough}, best.mean).map_from_base;
  }
  return places;
}

bool IsSamePlace(const Pose& a, const Pose& b) { return Within(a, b, 0.3, 0.2); }

}  // namespace fleetloc
