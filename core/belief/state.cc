#include "core/belief/state.h"

#include <algorithm>
#include <cmath>

#include "core/belief/posterior.h"

namespace fleetloc {
namespace {

// A place becomes sure at the first log-odds. It stays so down to the second, because the views
// that made it sure still count while people block the present one.
constexpr double kLogOddsToBeSure = 5.3;
constexpr double kLogOddsToStaySure = 4.2;
// Lost raises alarms, which one poor view must not do.
constexpr double kElsewhereToBeLost = 0.9;
// An ellipse of so many standard deviations holds 99 %.
constexpr double kBoundSigmas = 3.03;

}  // namespace

State Judge(const Posterior& posterior, const Footing& footing) {
  if (posterior.empty()) return State::kSearching;
  const State without_place = posterior.found_before ? State::kLost : State::kSearching;
  if (!footing.checked) {
    if (!posterior.found_before) return State::kSearching;
    return ProbabilityOfOtherFloors(posterior) > std::exp(-kLogOddsToStaySure)
               ? State::kAmbiguous
               : State::kOdometryOnly;
  }
  if (footing.mount_contradicted) return State::kLost;

  const double reach_m = kBoundSigmas * footing.sigma_m;
  const double near = ProbabilityNearLeader(posterior, std::max(reach_m, footing.bound_m)) /
                      (1 + std::exp(posterior.log_ridden));
  const double needed_odds = std::exp(footing.was_sure ? kLogOddsToStaySure : kLogOddsToBeSure);
  if (!(near >= needed_odds * (1 - near))) {
    return ProbabilityOfElsewhere(posterior) > (posterior.found_before ? kElsewhereToBeLost : 0.5)
               ? without_place
               : State::kAmbiguous;
  }
  if (reach_m <= footing.bound_m && footing.sighted) return State::kTracking;
  if (footing.wheels_failed) return without_place;
  // One sharp place that only misses a strict bound has been found all the same.
  return posterior.found_before || footing.sigma_m < 0.25 ? State::kOdometryOnly
                                                          : State::kAmbiguous;
}

}  // namespace fleetloc
