#include "core/localizer/monitor.h"

#include <algorithm>
#include <cmath>

#include "fleetloc/v1/options.pb.h"

namespace fleetloc {
namespace {

// A shock is a rise in misfit that is large, unusual for this robot and backed by enough beams; or
// a small one together with a lurch, as after a kidnap into a corridor like the last.
constexpr double kShockRise = 0.07;
constexpr double kShockSwings = 4;
constexpr double kShockEvidence = 7;
constexpr double kLurchRise = 0.01;

// The misfit above which the map is searched: as a rule, and while the leader is unproven.
constexpr double kSuspectMisfit = 0.11;
constexpr double kUnprovenMisfit = 0.06;
// Searches that change nothing come ever more rarely. Each scan counts as a little motion, so that
// a parked robot tries again too.
constexpr double kFirstInterval = 0.3;
constexpr double kLongestInterval = 6;
constexpr double kLongestLostInterval = 1;
constexpr double kWaitPerScan = 0.01;

// A place is first trusted on a nearly perfect scan, or on a few fair ones once it has a record. It
// is given up only on a far worse one, since every real floor differs from its map somewhere.
constexpr double kPerfectFit = 0.1;
constexpr uint32_t kFairScans = 3;
constexpr double kFairMisfit = 0.2;
constexpr double kFairContradicted = 0.08;
constexpr double kFairHits = 0.3;
constexpr double kRefutingMisfit = 0.4;
constexpr double kRefutingContradicted = 0.3;

// With fewer hits a scan neither confirms a pose nor fixes it.
constexpr float kFewestHits = 0.12F;
constexpr double kBlindM = 0.5;
constexpr double kBlindS = 1;
// Not one, because a robot may send the scans of a working and a failed lidar in turn.
constexpr uint32_t kBlindScans = 3;

// A belief wider than this is not one place.
constexpr double kWidestSigmaM = 0.75;
constexpr double kWidestSigmaRad = 0.5;
constexpr double kLeastClusterWeight = 0.9;

float Contradicted(const Fit& fit) { return fit.through_wall + fit.unmapped; }

bool IsFair(const Fit& fit) {
  return fit.misfit < kFairMisfit || (Contradicted(fit) < kFairContradicted && fit.hit > kFairHits);
}

bool Refutes(const Hypothesis& leader) {
  return leader.explained_sightings < 0.3F ||
         (leader.fit.misfit > kRefutingMisfit && Contradicted(leader.fit) > kRefutingContradicted);
}

bool IsOnePlace(const Hypothesis& leader) {
  const Covariance& covariance = leader.map_from_base.covariance;
  return leader.filter.report().heaviest.weight >= kLeastClusterWeight &&
         LargestSigma(covariance) <= kWidestSigmaM &&
         covariance.yaw_yaw <= kWidestSigmaRad * kWidestSigmaRad;
}

}  // namespace

void Monitor::Observe(const UpdateInput& input, Contest& contest) {
  const Measurements& measurements = input.measurements;
  const Movement& movement = input.movement;
  const bool scanned = !contest.empty() && measurements.has_scan();
  search_wait -= movement.Extent() + kWaitPerScan * measurements.has_scan();
  if (!input.searchable) contest.overflowed = false;

  blind_m += Distance(Pose{}, movement.moved);
  blind_s += movement.elapsed_s;
  blind_scans = std::min(blind_scans + measurements.lidar_reported(), kBlindScans);
  if (measurements.has_markers() ||
      (measurements.has_scan() && (contest.empty() || contest.leader().fit.hit >= kFewestHits))) {
    blind_m = blind_s = blind_scans = 0;
  }
  if (!scanned) return;

  const Hypothesis& leader = contest.leader();
  fair_scans = IsFair(leader.fit) ? std::min(fair_scans + 1, kFairScans) : 0;
  const float misfit = contest.Misfit(leader.fit);
  const float rise = misfit - usual_misfit;
  if (rise > std::max(kShockRise + kShockSwings * usual_swing,
                      kShockEvidence / Evidence(leader.fit)) ||
      (leader.lurched && rise > kLurchRise)) {
    if (contest.shock_left == 0) search_interval = 0;
    search_wait = 0;
    contest.shock_left = Contest::kShockMemory;
  }
  usual_swing = std::lerp(usual_swing, std::min(0.1F, std::abs(rise)), 0.05F);
  usual_misfit = std::lerp(usual_misfit, misfit, 0.4F);

  // A crowd gathers faster than it is forgotten.
  if (!input.filter.options.refinement().enabled()) return;
  const float crowded = measurements.CrowdedShare(leader.map_from_base.mean);
  contest.crowd_share =
      std::lerp(contest.crowd_share, crowded, crowded > contest.crowd_share ? 0.1F : 0.02F);
}

bool Monitor::SearchIsDue(SearchScope scope, const Contest& contest) const {
  // Before a far rival takes over, the leader gets the chance to correct a slip of its own.
  if (scope == SearchScope::kNearby && contest.established && !contest.IsDecided() &&
      search_interval - search_wait >= kFirstInterval) {
    return true;
  }
  if (search_wait > 0 || (scope == SearchScope::kNearby && contest.IsOpen())) return false;
  if (contest.empty() || contest.overflowed) return true;
  const bool proven = contest.IsProven() && contest.shock_left == 0;
  return contest.Misfit(contest.leader().fit) > (proven ? kSuspectMisfit : kUnprovenMisfit);
}

void Monitor::Searched(const Contest& contest) {
  search_interval = std::clamp(2 * search_interval, kFirstInterval,
                               contest.established ? kLongestInterval : kLongestLostInterval);
  search_wait = search_interval;
  if (!contest.empty()) usual_misfit = contest.Misfit(contest.leader().fit);
}

State Monitor::Judge(Contest& contest) {
  if (contest.empty()) return State::kSearching;
  const Hypothesis& leader = contest.leader();
  if (!leader.weighed_before) return found_before ? State::kOdometryOnly : State::kSearching;

  const bool blind = blind_m > kBlindM || blind_s > kBlindS || blind_scans >= kBlindScans;
  const bool confirmed =
      leader.explained_sightings > 0.5F &&
      (leader.fit.misfit < kPerfectFit || (fair_scans >= kFairScans && contest.IsProven()));
  if (Refutes(leader)) contest.established = false;
  if (contest.established && blind) return State::kOdometryOnly;
  if (!contest.established && (blind || Refutes(leader) || !confirmed)) {
    return found_before ? State::kLost : State::kSearching;
  }
  if (!contest.IsDecided() || !IsOnePlace(leader)) return State::kAmbiguous;
  contest.established = found_before = true;
  return State::kTracking;
}

}  // namespace fleetloc
