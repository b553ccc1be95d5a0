#include "core/belief/state.h"

#include <algorithm>

#include "core/belief/posterior.h"

namespace fleetloc {
namespace {

// Odds of 150 to 1.
constexpr double kSure = 0.9933;
// An ellipse of so many standard deviations holds 99 %.
constexpr double kBoundSigmas = 3.03;

}  // namespace

State Judge(const Posterior& posterior, const Footing& footing) {
  if (posterior.empty()) return State::kSearching;
  const State without_place = posterior.found_before ? State::kLost : State::kSearching;
  if (!footing.checked) return posterior.found_before ? State::kOdometryOnly : State::kSearching;
  if (footing.mount_contradicted) return State::kLost;

  const double reach_m = kBoundSigmas * footing.sigma_m;
  if (!(ProbabilityNearLeader(posterior, std::max(reach_m, footing.bound_m)) >= kSure)) {
    return ProbabilityOfElsewhere(posterior) > 0.5 ? without_place : State::kAmbiguous;
  }
  if (reach_m <= footing.bound_m && footing.sighted) return State::kTracking;
  if (footing.wheels_failed) return without_place;
  // One sharp place that only misses a strict bound has been found all the same.
  return posterior.found_before || footing.sigma_m < 0.25 ? State::kOdometryOnly
                                                          : State::kAmbiguous;
}

}  // namespace fleetloc
