#include "core/localizer/monitor.h"

#include <algorithm>
#include <cmath>

#include "core/base/tune.h"

namespace fleetloc {
namespace {

TUNE(kShockRise, 0.07);
TUNE(kShockSwings, 4);
TUNE(kCrowdUp, 0.1);
TUNE(kCrowdDown, 0.02);
TUNE(kLurchRise, 0.04);
TUNE(kShockSuspect, 0.06);
TUNE(kShockExtent, 1.5);
TUNE(kSuspectMisfit, 0.14);
TUNE(kGoodMisfit, 0.2);
TUNE(kGoodContradicted, 0.08);
TUNE(kGoodHits, 0.3);
TUNE(kLostContradicted, 0.3);
TUNE(kLostHits, 0.45);
TUNE(kFewestHits, 0.12);
TUNE(kFirstInterval, 0.3);
TUNE(kLongestInterval, 6);
TUNE(kLongestLostInterval, 1);
constexpr double kWaitPerScan = 0.01;
constexpr double kBlindM = 0.5;
constexpr double kBlindS = 1;
constexpr double kWidestSigmaM = 0.75;
constexpr double kWidestSigmaRad = 0.5;
constexpr double kLeastClusterWeight = 0.9;

float Contradicted(const Fit& fit) { return fit.through_wall + fit.unmapped; }

bool Confirms(const Hypothesis& hypothesis) {
  const Fit& fit = hypothesis.fit;
  return hypothesis.explained_sightings > 0.5F &&
         (fit.misfit < kGoodMisfit ||
          (Contradicted(fit) < kGoodContradicted && fit.hit > kGoodHits));
}

bool Refutes(const Hypothesis& hypothesis) {
  const Fit& fit = hypothesis.fit;
  return hypothesis.explained_sightings < 0.3F ||
         (Contradicted(fit) > kLostContradicted && fit.hit < kLostHits && fit.misfit > 0.4);
}

}  // namespace

void Monitor::Observe(const UpdateInput& input, Contest& contest) {
  const Measurements& measurements = input.measurements;
  const Movement& movement = input.movement;
  search_wait -= movement.Extent() + kWaitPerScan * measurements.has_scan();
  blind_m += Distance(Pose{}, movement.moved);
  blind_s += movement.elapsed_s;
  if (measurements.has_markers()) blind_m = blind_s = 0;
  if (!input.searchable) contest.overflowed = false;
  if (contest.empty() || !measurements.has_scan()) return;

  const Fit& fit = contest.leader().fit;
  if (fit.hit >= kFewestHits) blind_m = blind_s = 0;
  const float misfit = contest.Misfit(fit);
  const float open = measurements.ShareInOpen(contest.leader().map_from_base.mean);
  contest.crowd_share =
      std::lerp(contest.crowd_share, open, open > contest.crowd_share ? kCrowdUp : kCrowdDown);
  const bool lurched = contest.leader().lurched && misfit > usual_misfit + kLurchRise;
  if (lurched || misfit > usual_misfit + kShockRise + kShockSwings * usual_swing) {
    if (contest.shock_left == 0) search_interval = 0;
    search_wait = 0;
    contest.shock_left = kShockExtent;
  }
  usual_swing = std::lerp(usual_swing, std::min(0.1F, std::abs(misfit - usual_misfit)), 0.05F);
  usual_misfit = std::lerp(usual_misfit, misfit, 0.4F);
}

bool Monitor::SearchIsDue(const Contest& contest) const {
  if (search_wait > 0) return false;
  return contest.empty() || contest.overflowed ||
         contest.Misfit(contest.leader().fit) >
             (contest.shock_left > 0 || contest.record < 10 ? kShockSuspect : kSuspectMisfit);
}

void Monitor::Searched(const Contest& contest) {
  search_interval =
      std::clamp<double>(2 * search_interval, kFirstInterval,
                         contest.established ? kLongestInterval : kLongestLostInterval);
  search_wait = search_interval;
  if (!contest.empty()) usual_misfit = contest.Misfit(contest.leader().fit);
}

State Monitor::Judge(Contest& contest) {
  const State unfound = found_before ? State::kLost : State::kSearching;
  if (contest.empty()) return State::kSearching;
  const Hypothesis& leader = contest.leader();
  if (Refutes(leader)) {
    contest.established = false;
    return unfound;
  }
  const bool blind = blind_m > kBlindM || blind_s > kBlindS ||
                     (leader.fit.count > 0 && leader.fit.hit < kFewestHits);
  if (!leader.weighed_before) return found_before ? State::kOdometryOnly : State::kSearching;
  if (contest.established && blind) return State::kOdometryOnly;
  if (!contest.established && (blind || !Confirms(leader))) return unfound;

  const Covariance& covariance = leader.map_from_base.covariance;
  if (!contest.IsDecided() || leader.filter.report().heaviest.weight < kLeastClusterWeight ||
      LargestSigma(covariance) > kWidestSigmaM ||
      covariance.yaw_yaw > kWidestSigmaRad * kWidestSigmaRad) {
    return State::kAmbiguous;
  }
  contest.established = found_before = true;
  return State::kTracking;
}

}  // namespace fleetloc
