#include "core/localizer/contest.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/tune.h"
#include "fleetloc/v1/options.pb.h"

namespace fleetloc {
namespace {

// Weights are natural logarithms: 5 is odds of 150 to 1.
TUNE(kDecisive, 5);
TUNE(kHopeless, 35);
TUNE(kToTakeLead, 1);

TUNE(kPerfectMisfit, 0.03);
TUNE(kSurpriseNoise, 0.025);
TUNE(kToUnseat, 4);
TUNE(kRenewalPerBeam, 0.025);
TUNE(kNullMisfit, 0.3);

TUNE(kHandicap, 25);
TUNE(kShockHandicap, 8);
TUNE(kNearShare, 0.4);
TUNE(kLeastHandicap, 2);
TUNE(kChallengeFade, 1);
TUNE(kChallengeMargin, 0.03);
TUNE(kChallengeMisfit, 0.28);
TUNE(kPlausibleMisfit, 0.45);
TUNE(kOverflowGap, 0.09);

// The rate of misfits is not known beforehand, so the first few say the most: 1 % against 9 % is
// stronger evidence than 21 % against 29 %.
double Surprise(double misfit) { return std::sqrt(misfit + kPerfectMisfit); }

}  // namespace

float Contest::Misfit(const Fit& fit) const { return MisfitInCrowd(fit, crowd_share); }

double Contest::ScanDeficit(const Hypothesis& hypothesis) const {
  float least = 1;
  for (const Hypothesis& other : hypotheses) least = std::min(least, Misfit(other.fit));
  return Evidence(hypothesis.fit) *
         std::max(0.0, Surprise(Misfit(hypothesis.fit)) - Surprise(least) - kSurpriseNoise);
}

double Contest::LogWeight(const Hypothesis& hypothesis) const {
  return hypothesis.past_log_weight - ScanDeficit(hypothesis);
}

void Contest::CreditPast(double moved_extent) {
  shock_left = std::max(0.0, shock_left - moved_extent);
  if (empty()) return;
  const Fit& fit = leader().fit;
  const double novelty = std::min(1.0, moved_extent / (kRenewalPerBeam * std::max(fit.count, 8)));
  record = std::clamp<double>(record + novelty * Evidence(fit) * (kNullMisfit - Misfit(fit)), 0,
                              kHandicap);
  for (Hypothesis& hypothesis : hypotheses)
    hypothesis.past_log_weight -= novelty * ScanDeficit(hypothesis);
  if (established)
    hypotheses.front().past_log_weight += kChallengeFade * std::min(moved_extent, 1.0);
}

void Contest::CreditMarkers(const Measurements& measurements) {
  if (hypotheses.size() < 2 || !measurements.has_markers()) return;
  for (Hypothesis& hypothesis : hypotheses) {
    if (!hypothesis.filter_updated) continue;
    hypothesis.past_log_weight += std::max<double>(
        measurements.MarkerLogLikelihood(hypothesis.map_from_base.mean), -kHopeless);
  }
}

void Contest::Limit(size_t count) {
  if (hypotheses.size() > count) hypotheses.erase(hypotheses.begin() + count, hypotheses.end());
}

std::vector<double> Contest::Weights() const {
  std::vector<double> weights;
  for (const Hypothesis& hypothesis : hypotheses) weights.push_back(LogWeight(hypothesis));
  const double highest = std::ranges::max(weights);
  double total = 0;
  for (double& weight : weights) total += weight = std::exp(weight - highest);
  for (double& weight : weights) weight /= total;
  return weights;
}

bool Contest::IsOpen() const { return empty() || overflowed || record < kDecisive; }

float Contest::MisfitToBeat(bool nearby) const {
  if (IsOpen()) return kPlausibleMisfit;
  if (nearby) return leader().fit.misfit - kChallengeMargin;
  return std::min<float>(kChallengeMisfit, Misfit(leader().fit) - kChallengeMargin);
}

void Contest::Admit(std::span<const Place> places, bool nearby, const v1::Options& options,
                    Random random) {
  const size_t room = options.recovery().max_hypotheses();
  const size_t count = std::min(places.size(), room - 1);
  double handicap = empty() || overflowed ? 0 : std::max<double>(record, kLeastHandicap);
  if (shock_left > 0) handicap = std::min<double>(handicap, kShockHandicap);
  if (nearby) handicap *= kNearShare;
  const double start = (empty() ? 0 : leader().past_log_weight) - handicap;
  if (!nearby) {
    overflowed = IsOpen() && count < places.size() &&
                 places[count].fit.misfit < places.front().fit.misfit + kOverflowGap;
  }

  for (const Place& place : places.first(count)) {
    const auto same = std::ranges::find_if(hypotheses, [&](const Hypothesis& known) {
      return IsSamePlace(known.map_from_base.mean, place.map_from_base.mean);
    });
    if (same != hypotheses.end() && place.fit.misfit > same->fit.misfit - kChallengeMargin)
      continue;
    const double past = same != hypotheses.end() ? std::max(same->past_log_weight, start) : start;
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
  std::vector<std::pair<double, size_t>> order;
  for (size_t i = 0; i < hypotheses.size(); ++i) {
    order.emplace_back(-LogWeight(hypotheses[i]) - (i > 0         ? 0
                                                    : established ? kToUnseat
                                                                  : kToTakeLead),
                       i);
  }
  std::ranges::sort(order);
  const Pose led_from = leader().map_from_base.mean;
  const double lead = hypotheses[order.front().second].past_log_weight;

  std::vector<Hypothesis> kept;
  for (const auto& [behind, index] : order) {
    Hypothesis& hypothesis = hypotheses[index];
    hypothesis.past_log_weight -= lead;
    if (hypothesis.past_log_weight < -kHopeless && behind > order.front().first + kHopeless)
      continue;
    const auto same = std::ranges::find_if(kept, [&](const Hypothesis& better) {
      return IsSamePlace(better.map_from_base.mean, hypothesis.map_from_base.mean);
    });
    if (same == kept.end()) {
      kept.push_back(std::move(hypothesis));
    } else {
      same->past_log_weight = std::max(same->past_log_weight, hypothesis.past_log_weight);
    }
  }
  hypotheses = std::move(kept);
  if (!IsSamePlace(led_from, leader().map_from_base.mean)) established = false;
}

bool Contest::IsDecided() const {
  if (overflowed) return false;
  const double lead = LogWeight(leader());
  return std::all_of(hypotheses.begin() + 1, hypotheses.end(),
                     [&](const Hypothesis& rival) { return LogWeight(rival) < lead - kDecisive; });
}

}  // namespace fleetloc
