#include "core/belief/lift_watch.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>
#include <vector>

namespace fleetloc {
namespace {

// No wall of a goods lift is further from a robot inside it.
constexpr double kLargestCarM = 5;
// Steel and glass return nothing to some beams. More than this share is open space.
constexpr double kMostSilentShare = 0.25;
// Enough to see down a narrow corridor.
constexpr size_t kBeamsForReach = 256;
// An opening shows in so many of them side by side, and stray readings do not. A ring of
// rangefinders has to do with one.
constexpr size_t kBeamsInOpening = 3;
constexpr size_t kFewestBeamsForEach = 40;

constexpr double kShortestRideS = 3;
// Nothing on the map tells a lift from a closet, but robots wait in lifts more often.
constexpr double kRideProbability = 0.75;
// A robot that moves further has begun to leave. It may turn on the spot.
constexpr double kLeavingM = 0.15;
// A door has opened if the view reaches this much further at once.
constexpr double kOpeningM = 1;
constexpr double kReachForgottenMPerS = 1;

}  // namespace

double ReachM(const BeamSet& beams, const View& view) {
  // The samples are fewer, and settle it for most views.
  const auto is_far = [](const Sample& sample) { return sample.beam.range_m > kLargestCarM; };
  if (std::ranges::count_if(view.samples(), is_far) > std::ssize(view.samples()) / 4)
    return INFINITY;

  std::vector<Beam> chosen;
  beams.SelectEvenly(kBeamsForReach, /*returns_only=*/false, chosen);
  const size_t silent = std::erase_if(chosen, std::not_fn(&Beam::returned));
  if (chosen.empty() || silent > kMostSilentShare * (silent + chosen.size())) return INFINITY;
  const size_t width = std::clamp<size_t>(chosen.size() / kFewestBeamsForEach, 1, kBeamsInOpening);
  float reach_m = 0;
  for (const auto neighbours : chosen | std::views::slide(width)) {
    reach_m = std::max(reach_m, std::ranges::min(neighbours, {}, &Beam::range_m).range_m);
  }
  return reach_m;
}

double LiftWatch::Advance(double elapsed_s, const Pose& moved, std::optional<double> reach_m) {
  crept = crept * moved;
  const bool left = Distance(Pose{}, crept) > kLeavingM;
  if (enclosed) waited_s += elapsed_s;
  // The ride is accounted for with a view, by which the other floors can be searched.
  if (!reach_m) return 0;

  const bool opened = *reach_m > recent_reach_m + kOpeningM;
  enclosed = *reach_m <= kLargestCarM;
  recent_reach_m = std::clamp(recent_reach_m - kReachForgottenMPerS * elapsed_s,
                              std::min(*reach_m, kLargestCarM), kLargestCarM);
  const bool arrived = MayBeRiding() && (left || opened || !enclosed);
  if (arrived || left || !enclosed) {
    waited_s = 0;
    crept = {};
  }
  return arrived ? kRideProbability : 0;
}

bool LiftWatch::MayBeRiding() const { return waited_s >= kShortestRideS; }

}  // namespace fleetloc
