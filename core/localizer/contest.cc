#include "core/localizer/contest.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "fleetloc/v1/options.pb.h"

namespace fleetloc {
namespace {

// A lead of 5 is odds of 150 to 1.
constexpr double kDecisive = 5;
constexpr double kLeadPerMisfit = 50;
constexpr double kHopeless = 35;
constexpr double kOutfitted = 7;
// What a rival needs to take over, so that the reported pose does not flicker.
constexpr double kToTakeLead = 3;
constexpr double kToUnseat = 4;

// The record grows while the misfit is below these, and shrinks above them. The best of all places
// on a wrong map fits fairly well, so one that was never tracked has more to prove.
constexpr double kTrackedBreakEven = 0.3;
constexpr double kUntrackedBreakEven = 0.18;
constexpr double kProvenRecord = 12;
constexpr double kFullRecord = 25;

// A new place starts behind by the leader's record. It is less after a shock or for a place nearby,
// and never nothing: it was picked for fitting this one scan.
constexpr double kShockHandicap = 8;
// People cause shocks too, by stepping into the view.
constexpr double kCrowdedShockHandicap = 12;
constexpr double kNearbyHandicapShare = 0.4;
constexpr double kLeastHandicap = 2;
constexpr double kNearbyM = 3;
// For each metre, so that a challenger that merely keeps up falls away.
constexpr double kChallengeFade = 1;

// The misfit of a place that is worth following at all, and of one that may challenge a leader.
constexpr float kPlausibleMisfit = 0.45F;
constexpr float kChallengeMisfit = 0.24F;
constexpr float kClearlyBetter = 0.03F;
// A place that is left out for lack of room matters if it fits within this of the best.
constexpr double kOverflowGap = 0.09;

// How common misfits are is not known beforehand, so the first few say the most: 1 % against 9 % is
// stronger evidence than 21 % against 29 %.
double Surprise(double misfit) {
  constexpr double kUnavoidableMisfit = 0.03;
  return std::sqrt(misfit + kUnavoidableMisfit);
}

// What the last scan says against each hypothesis, compared with the one that it fits best.
class ScanDeficit {
 public:
  explicit ScanDeficit(const Contest& contest) : contest_(contest) {
    for (const Hypothesis& hypothesis : contest.hypotheses) {
      least_ = std::min(least_, Surprise(contest.Misfit(hypothesis.fit)));
    }
  }

  double operator()(const Hypothesis& hypothesis, double forgiven_misfit = 0) const {
    // Identical places differ this much by how their walls fell into cells. It must not add up.
    constexpr double kCellNoise = 0.025;
    const double misfit = std::max(0.0, contest_.Misfit(hypothesis.fit) - forgiven_misfit);
    return Evidence(hypothesis.fit) * std::max(0.0, Surprise(misfit) - least_ - kCellNoise);
  }

  // One beam of one scan can be noise. It counts once it goes on disagreeing as the robot moves.
  double LogWeight(const Hypothesis& hypothesis) const {
    return hypothesis.past_log_weight -
           (*this)(hypothesis, 0.5 / std::max(hypothesis.fit.count, 1));
  }

 private:
  const Contest& contest_;
  double least_ = INFINITY;
};

auto FindSamePlace(std::vector<Hypothesis>& hypotheses, const Pose& pose) {
  return std::ranges::find_if(hypotheses, [&](const Hypothesis& hypothesis) {
    return IsSamePlace(hypothesis.map_from_base.mean, pose);
  });
}

double Handicap(const Contest& contest, SearchScope scope) {
  if (contest.empty()) return 0;
  double handicap = contest.overflowed ? 0 : contest.record;
  if (contest.shock_left > 0) {
    handicap = std::min(handicap, kShockHandicap + kCrowdedShockHandicap * contest.crowd_share);
  }
  if (scope == SearchScope::kNearby) handicap *= kNearbyHandicapShare;
  return std::max(handicap, kLeastHandicap);
}

}  // namespace

void Contest::CreditPast(double moved_extent) {
  shock_left = std::max(0.0, shock_left - moved_extent);
  if (empty()) return;
  // A few beams see new surfaces after a short move; a whole scan takes a metre or two to renew.
  constexpr double kRenewalPerBeam = 0.025;
  const Fit& fit = leader().fit;
  const double novelty = std::min(1.0, moved_extent / (kRenewalPerBeam * std::max(fit.count, 8)));
  const double merit =
      IsProven() ? kTrackedBreakEven - Misfit(fit) : kUntrackedBreakEven - fit.misfit;
  record = std::clamp(record + novelty * Evidence(fit) * merit, 0.0, kFullRecord);

  const ScanDeficit deficit(*this);
  for (Hypothesis& hypothesis : hypotheses)
    hypothesis.past_log_weight -= novelty * deficit(hypothesis);
  if (established && hypotheses.size() > 1) {
    hypotheses.front().past_log_weight += kChallengeFade * std::min(moved_extent, 1.0);
  }
}

void Contest::CreditMarkers(const Measurements& measurements) {
  if (hypotheses.size() < 2 || !measurements.has_markers() || !leader().filter_updated) return;
  for (Hypothesis& hypothesis : hypotheses) {
    hypothesis.past_log_weight +=
        std::max(measurements.MarkerLogLikelihood(hypothesis.map_from_base.mean), -kHopeless);
  }
}

float Contest::MisfitToBeat(SearchScope scope) const {
  if (IsOpen()) return kPlausibleMisfit;
  if (scope == SearchScope::kNearby) return leader().fit.misfit - kClearlyBetter;
  float to_beat = kChallengeMisfit;
  for (const Hypothesis& known : hypotheses) {
    // That includes a place nearby, which need not have taken the lead yet.
    if (Distance(known.map_from_base.mean, leader().map_from_base.mean) < kNearbyM)
      to_beat = std::min(to_beat, Misfit(known.fit) - kClearlyBetter);
  }
  return to_beat;
}

void Contest::Admit(std::span<const Place> places, SearchScope scope, const v1::Options& options,
                    Random random) {
  const size_t room = options.recovery().max_hypotheses();
  const size_t count = std::min(places.size(), room - !empty());
  const double start = (empty() ? 0 : leader().past_log_weight) - Handicap(*this, scope);
  if (scope == SearchScope::kEverywhere) {
    overflowed = IsOpen() && count < places.size() &&
                 places[count].fit.misfit < places.front().fit.misfit + kOverflowGap;
  }

  for (const Place& place : places.first(count)) {
    double past = start;
    // A place that is already followed may still be better aligned; Settle keeps the better one.
    if (const auto known = FindSamePlace(hypotheses, place.map_from_base.mean);
        known != hypotheses.end()) {
      if (place.fit.misfit > known->fit.misfit - kClearlyBetter) continue;
      past = std::max(past, known->past_log_weight);
    }
    Hypothesis& born = hypotheses.emplace_back(HypothesisAround(
        place.map_from_base, CountRange::From(options).min, Random(random.Bits())));
    born.weighed_before = true;
    born.fit = place.fit;
    born.past_log_weight = past;
  }
  Settle();
  Limit(room);
}

void Contest::Settle() {
  if (hypotheses.size() < 2) return;
  const ScanDeficit deficit(*this);
  std::vector<std::pair<double, size_t>> behind;
  behind.reserve(hypotheses.size());
  for (size_t i = 0; i < hypotheses.size(); ++i)
    behind.emplace_back(-deficit.LogWeight(hypotheses[i]), i);
  behind.front().first -= established ? kToUnseat : kToTakeLead;
  std::ranges::sort(behind);
  const Pose led_from = leader().map_from_base.mean;
  const double leading_past = hypotheses[behind.front().second].past_log_weight;

  std::vector<Hypothesis> kept;
  kept.reserve(hypotheses.size());
  for (const auto& [gap, index] : behind) {
    Hypothesis& hypothesis = hypotheses[index];
    hypothesis.past_log_weight -= leading_past;
    // One bad scan alone is not the end of a hypothesis.
    if (hypothesis.past_log_weight < -kHopeless && gap > behind.front().first + kHopeless) continue;
    if (const auto better = FindSamePlace(kept, hypothesis.map_from_base.mean);
        better != kept.end()) {
      better->past_log_weight = std::max(better->past_log_weight, hypothesis.past_log_weight);
    } else {
      kept.push_back(std::move(hypothesis));
    }
  }
  hypotheses = std::move(kept);
  if (!IsSamePlace(led_from, leader().map_from_base.mean)) established = false;
}

void Contest::Limit(size_t count) {
  if (hypotheses.size() > count) hypotheses.erase(hypotheses.begin() + count, hypotheses.end());
}

bool Contest::IsOpen() const { return empty() || overflowed || record < kDecisive; }

bool Contest::IsProven() const { return record >= kProvenRecord; }

bool Contest::IsDecided() const {
  const ScanDeficit deficit(*this);
  // Where even the best place fits imperfectly, the map is poor and so is the evidence.
  const double doubt = established ? 0 : kLeadPerMisfit * Misfit(leader().fit);
  const double lead = deficit.LogWeight(leader());
  // A challenger that keeps fitting far better is cause for doubt long before it is cause to jump.
  const bool outfitted = deficit(leader()) > kOutfitted;
  const double needed = kDecisive + std::max(doubt, outfitted ? kOutfitted : 0);
  return !overflowed &&
         std::all_of(hypotheses.begin() + 1, hypotheses.end(), [&](const Hypothesis& rival) {
           return deficit.LogWeight(rival) < lead - needed;
         });
}

std::vector<double> Contest::Weights() const {
  const ScanDeficit deficit(*this);
  std::vector<double> weights;
  weights.reserve(hypotheses.size());
  for (const Hypothesis& hypothesis : hypotheses) weights.push_back(deficit.LogWeight(hypothesis));
  const double highest = std::ranges::max(weights);
  double total = 0;
  for (double& weight : weights) total += weight = std::exp(weight - highest);
  for (double& weight : weights) weight /= total;
  return weights;
}

}  // namespace fleetloc
