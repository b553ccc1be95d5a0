#include "client/replay/misfits.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace fleetloc::replay {
namespace {

// A good map explains 80 % or more of nearly every scan.
constexpr double kBadFit = 0.5;
constexpr double kPlaceRadiusM = 5;
constexpr double kShortestMisfitS = 3;

}  // namespace

Misfit::Cause Misfit::cause() const {
  const double unmapped_fraction = 1 - map_fit - through_wall_fraction - blocked_fraction;
  if (unmapped_fraction > std::max(through_wall_fraction, blocked_fraction))
    return Cause::kUnmapped;
  return through_wall_fraction > blocked_fraction ? Cause::kThroughWalls : Cause::kBlocked;
}

void Misfits::Add(const v1::Estimate& estimate, double time_s, double duration_s) {
  if (estimate.map_fit() >= kBadFit || duration_s <= 0) return;
  const v1::Pose& pose = estimate.pose();
  const auto distance_m = [&](const Misfit& place) {
    return place.map == estimate.map() ? std::hypot(place.x_m - pose.x_m(), place.y_m - pose.y_m())
                                       : INFINITY;
  };
  auto place = std::ranges::min_element(places_, {}, distance_m);
  if (place == places_.end() || distance_m(*place) > kPlaceRadiusM) {
    if (places_.size() == kMaxPlaces) {
      places_.erase(std::ranges::min_element(places_, {}, &Misfit::duration_s));
    }
    place = places_.insert(places_.end(), {.map = estimate.map(), .first_s = time_s});
  }
  place->duration_s += duration_s;
  const auto average = [weight = duration_s / place->duration_s](double& mean, double value) {
    mean = std::lerp(mean, value, weight);
  };
  average(place->x_m, pose.x_m());
  average(place->y_m, pose.y_m());
  average(place->map_fit, estimate.map_fit());
  average(place->through_wall_fraction, estimate.diagnostics().through_wall_fraction());
  average(place->blocked_fraction, estimate.diagnostics().blocked_fraction());
}

std::vector<Misfit> Misfits::List() const {
  std::vector<Misfit> places = places_;
  std::erase_if(places, [](const Misfit& place) { return place.duration_s < kShortestMisfitS; });
  std::ranges::stable_sort(places, std::greater(), &Misfit::duration_s);
  return places;
}

}  // namespace fleetloc::replay
