#include "core/localizer/contest.h"

#include <algorithm>
#include <cmath>

#include "core/base/tune.h"
#include "fleetloc/v1/options.pb.h"

namespace fleetloc {
namespace {

TUNE(kNullMisfit, 0.35);
TUNE(kLeastHandicap, 2);
TUNE(kBackfill, 0);
TUNE(kMisfitNoise, 0.02);
TUNE(kRenewalPerBeam, 0.025);
TUNE(kDecisive, 5);
TUNE(kHopeless, 35);
TUNE(kToTakeLead, 1);
TUNE(kHandicap, 22);
TUNE(kShockHandicap, 6);
TUNE(kNearHandicap, 6);
TUNE(kNearM, 2);
TUNE(kChallengeFade, 3);
TUNE(kChallengeMargin, 0.04);
TUNE(kChallengeMisfit, 0.28);
TUNE(kPlausibleMisfit, 0.45);
TUNE(kOverflowGap, 0.09);

// What the last scan says against `hypothesis`, compared with the one that it fits best.
double ScanDeficit(const Hypothesis& hypothesis, std::span<const Hypothesis> all) {
  float least = hypothesis.fit.misfit;
  for (const Hypothesis& other : all) least = std::min(least, other.fit.misfit);
  return Evidence(hypothesis.fit) *
         std::max<double>(0, hypothesis.fit.misfit - least - kMisfitNoise);
}

double LogWeight(const Hypothesis& hypothesis, std::span<const Hypothesis> all) {
  return hypothesis.past_log_weight - ScanDeficit(hypothesis, all);
}

}  // namespace

void Contest::CreditPast(double moved_extent) {
  shock_left = std::max(0.0, shock_left - moved_extent);
  if (empty()) return;
  const double renewal_extent = kRenewalPerBeam * std::max(leader().fit.count, 8);
  const double novelty = std::min(1.0, moved_extent / renewal_extent);
  const Fit& fit = leader().fit;
  record = std::clamp<double>(record + novelty * Evidence(fit) * (kNullMisfit - fit.misfit), 0,
                              kHandicap);
  for (Hypothesis& hypothesis : hypotheses) {
    hypothesis.past_log_weight -= novelty * ScanDeficit(hypothesis, hypotheses);
  }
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
  for (const Hypothesis& hypothesis : hypotheses)
    weights.push_back(LogWeight(hypothesis, hypotheses));
  const double highest = std::ranges::max(weights);
  double total = 0;
  for (double& weight : weights) total += weight = std::exp(weight - highest);
  for (double& weight : weights) weight /= total;
  return weights;
}

float Contest::MisfitToBeat() const {
  if (empty() || overflowed || record < kDecisive) return kPlausibleMisfit;
  return std::min<float>(kChallengeMisfit, leader().fit.misfit - kChallengeMargin);
}

void Contest::Admit(std::span<const Place> places, const v1::Options& options, Random random) {
  const size_t room = options.recovery().max_hypotheses();
  const double lead = empty() ? 0 : leader().past_log_weight;
  const size_t count = std::min(places.size(), room - 1);
  const bool first = empty();
  const bool overflowed_before = overflowed;
  overflowed = (first || overflowed || record < kDecisive) && count < places.size() &&
               places[count].fit.misfit < places.front().fit.misfit + kOverflowGap;

  for (const Place& place : places.first(count)) {
    const Pose& pose = place.map_from_base.mean;
    const auto same = [&](const Hypothesis& known) {
      return IsSamePlace(known.map_from_base.mean, pose);
    };
    if (std::ranges::any_of(hypotheses, same)) continue;
    double handicap = overflowed_before ? 0 : std::max<double>(record, kLeastHandicap);
    if (first)
      handicap = 0;
    else if (shock_left > 0)
      handicap = std::min<double>(handicap, kShockHandicap);
    else if (Within(pose, leader().map_from_base.mean, kNearM, 1))
      handicap = std::min<double>(handicap, kNearHandicap);
    Hypothesis& born = hypotheses.emplace_back(HypothesisAround(
        place.map_from_base, CountRange::From(options).min, Random(random.Bits())));
    born.weighed_before = true;
    born.fit = place.fit;
    born.past_log_weight = lead - handicap;
  }
  Settle();
  Limit(room);
}

void Contest::Settle() {
  if (hypotheses.size() < 2) return;
  std::vector<std::pair<double, size_t>> order;
  for (size_t i = 0; i < hypotheses.size(); ++i) {
    order.emplace_back(-LogWeight(hypotheses[i], hypotheses) - (i == 0 ? kToTakeLead : 0), i);
  }
  std::ranges::sort(order);
  const Pose led_from = leader().map_from_base.mean;
  const double lead = hypotheses[order.front().second].past_log_weight;

  std::vector<Hypothesis> kept;
  for (const auto& [behind, index] : order) {
    if (behind > order.front().first + kHopeless &&
        hypotheses[index].past_log_weight < lead - kHopeless)
      continue;
    Hypothesis& hypothesis = hypotheses[index];
    const auto same = [&](const Hypothesis& better) {
      return IsSamePlace(better.map_from_base.mean, hypothesis.map_from_base.mean);
    };
    if (std::ranges::any_of(kept, same)) continue;
    hypothesis.past_log_weight -= lead;
    kept.push_back(std::move(hypothesis));
  }
  hypotheses = std::move(kept);
  if (!IsSamePlace(led_from, leader().map_from_base.mean)) established = false;
}

bool Contest::IsDecided() const {
  if (overflowed) return false;
  const double lead = LogWeight(leader(), hypotheses);
  return std::all_of(hypotheses.begin() + 1, hypotheses.end(), [&](const Hypothesis& rival) {
    return LogWeight(rival, hypotheses) < lead - kDecisive;
  });
}

}  // namespace fleetloc
