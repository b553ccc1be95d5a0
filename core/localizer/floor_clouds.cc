#include "core/localizer/floor_clouds.h"

#include <algorithm>

#include "core/localizer/priors.h"
#include "fleetloc/v1/options.pb.h"

namespace fleetloc {
namespace {

// Below what tracking needs.
constexpr double kProbabilityOfWinner = 0.98;

}  // namespace

std::vector<Hypothesis> ScatterOverFloors(const Floors& floors, const std::optional<Region>& region,
                                          const v1::Options& options, const Random& random) {
  const std::vector<size_t> under = floors.Under(region);
  const size_t count = CountRange::From(options, under.size()).max;
  std::vector<Hypothesis> scattered;
  scattered.reserve(under.size());
  for (const size_t floor : under) {
    scattered.push_back(ScatteredHypothesis(floors, floor, region, count, random));
  }
  return scattered;
}

Posterior CoverFloors(Posterior posterior, const Floors& floors, const v1::Options& options,
                      const Random& random) {
  if (posterior.empty()) return posterior;
  std::vector<Hypothesis>& all = posterior.hypotheses;
  const bool in_doubt = IsInDoubt(posterior);
  if (in_doubt) {
    posterior.log_ridden = 0;
  } else if (posterior.log_ridden > Posterior::kNever &&
             ProbabilityNearLeader(posterior, options.tracking().bound_m()) >
                 kProbabilityOfWinner) {
    posterior.log_ridden = Posterior::kNever;
    all.erase(all.begin() + 1, all.end());
  } else {
    return posterior;
  }

  const size_t share = CountRange::From(options, floors.size()).max;
  if (std::optional<Cloud>& cloud = all.front().cloud) cloud->filter.ShrinkTo(share);
  const std::vector<size_t> under = floors.Under(RegionAt(all.front().map_from_base.mean));
  for (size_t floor = 0; floor < floors.size(); ++floor) {
    if (std::ranges::contains(all, floor, &Hypothesis::floor)) continue;
    // A lift leads to the same pose if the floors share a frame. If not, injection must find it.
    if (std::ranges::contains(under, floor)) {
      all.push_back(all.front());
      all.back().floor = floor;
    } else if (in_doubt) {
      all.push_back(ScatteredHypothesis(floors, floor, std::nullopt, share, random));
      all.back().log_prior = all.front().log_prior;
    }
  }
  return posterior;
}

}  // namespace fleetloc
