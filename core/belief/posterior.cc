#include "core/belief/posterior.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <numbers>
#include <utility>

namespace fleetloc {
namespace {

// A floor has about one look-alike of a view for each so much free space.
constexpr double kAreaPerLookAlikeM2 = 50;
// Before any scan, the odds that the robot is off the map or in a part that has changed.
constexpr double kOddsOfWrongMap = 1;
// The most that foretelling a view is worth, as a log-likelihood ratio.
constexpr double kMostForesight = 4;
// See FavourNarrowed.
constexpr double kLeadRecounts = 2;
// Look-alikes seldom go on for long: their odds fall by e with each so many metres.
constexpr double kLookAlikeLengthM = 2;

// Two maps of floors that are built alike differ by their own errors. Up to this much of the
// difference in a view's evidence is put down to those, or it would add up to certainty.
constexpr double kEvidenceOfMapErrors = 1.5;
// A kidnap this likely may have been a ride: the scans broke off, or were missing for 10 s.
constexpr double kKidnapLikeARide = 0.1;
// Where this share of the view hits, a search with it is sure to find the place's look-alikes.
constexpr double kLookAlikeHitShare = 0.5;
// A place at which this much less of it hits is no look-alike.
constexpr double kLookAlikeHitMargin = 0.2;

// How far wheels slip when they do, and the log-odds of that once the map contradicts them.
constexpr double kSlipSigmaM = 0.6;
constexpr double kSlipSigmaRad = 0.3;
constexpr double kLogOddsOfSlip = -1;
// The share of a view that must end behind walls for that.
constexpr double kOverlongShare = 0.1;

// A search is due once a place that is not followed has this probability.
constexpr double kWorthSearching = 0.01;
// The most by which a look-alike is likely to fit a view better than a leader that fits it at all.
constexpr double kMostRegret = 4;
// Particles cannot cover a belief that spreads over more places than e to this.
constexpr double kLogMostCoveredPlaces = 6;

// The log-odds against the leader at which the reported pose moves to a rival: one within reach of
// a slip, and one further off.
constexpr double kSlipReachM = 2;
constexpr double kLogOddsToCorrect = 1.5;
constexpr double kLogOddsToUnseat = 7;
// The rival must fit the last view this well in its own right.
constexpr double kLeastEvidenceToLead = 1;
// It also moves to one that has this probability.
constexpr double kSureEnoughToJump = 0.99;
constexpr double kLogOddsToBeCredible = 3;
// A rival is dropped once it is this far behind, with the last view and without it.
constexpr double kHopelessLogOdds = 12;

double LogSum(double a, double b) {
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

// Elsewhere included.
double LogTotal(const Posterior& posterior) {
  double total = 0;
  for (const Hypothesis& each : posterior.hypotheses) total = LogSum(total, each.log_odds());
  return total;
}

double SigmaOf(const Hypothesis& hypothesis) {
  return LargestSigma(hypothesis.map_from_base.covariance);
}

// Wider than the tracking bound as a rule.
bool IsVague(const Hypothesis& hypothesis) { return SigmaOf(hypothesis) > 0.5; }

// A sharp hypothesis inside a wide one is a claim of its own.
bool AreOne(const Hypothesis& better, const Hypothesis& other) {
  const double ratio = std::max(SigmaOf(better), 0.1) / std::max(SigmaOf(other), 0.1);
  const Pose& pose = other.map_from_base.mean;
  return better.floor == other.floor && ratio > 0.6 && ratio < 1 / 0.6 &&
         (IsSamePlace(better.map_from_base.mean, pose) ||
          DistanceSq(better.map_from_base, pose) < 2);
}

void SortRivals(std::vector<Hypothesis>& hypotheses) {
  std::ranges::stable_sort(hypotheses.begin() + 1, hypotheses.end(), std::greater(),
                           &Hypothesis::log_odds);
}

bool Unseats(const Hypothesis& rival, const Posterior& posterior) {
  const double probability = std::exp(rival.log_odds() - LogTotal(posterior));
  // A robot that was tracked is not moved to a place that is hardly likelier than elsewhere.
  const bool credible = !posterior.found_before || rival.log_odds() > kLogOddsToBeCredible;
  return probability > kSureEnoughToJump ||
         (credible && rival.log_odds() - posterior.leader().log_odds() > kLogOddsToUnseat);
}

// The rivals must be sorted.
size_t NextLeader(const Posterior& posterior) {
  const Hypothesis& leader = posterior.leader();
  for (size_t i = 1; i < posterior.hypotheses.size(); ++i) {
    const Hypothesis& rival = posterior.hypotheses[i];
    // Where the floor has changed, some place always fits less badly than the right one.
    const bool fits = !posterior.found_before || rival.evidence >= kLeastEvidenceToLead;
    if (rival.floor != leader.floor) {
      // A robot without a lidar has no view to fit.
      if ((fits || rival.fit.count == 0) && Unseats(rival, posterior)) return i;
      continue;
    }
    if (!fits) continue;
    const double lead = rival.log_odds() - leader.log_odds();
    if (!IsJump(leader.map_from_base.mean, rival.map_from_base.mean)) return lead > 0 ? i : 0;
    // The middle of a vague belief is no better a guess than a place inside it.
    if (IsVague(rival) && Covers(rival.map_from_base, leader.map_from_base.mean) &&
        lead < kHopelessLogOdds) {
      continue;
    }
    if (Distance(leader.map_from_base.mean, rival.map_from_base.mean) < kSlipReachM &&
        lead > kLogOddsToCorrect) {
      return i;
    }
    return Unseats(rival, posterior) ? i : 0;
  }
  return 0;
}

// What counts of a hypothesis's last views once they have passed.
double LastingEvidence(const Hypothesis& hypothesis, const Hypothesis& leader) {
  const double evidence = hypothesis.RecentEvidence();
  if (hypothesis.floor == leader.floor) return evidence;
  return evidence + std::clamp(leader.RecentEvidence() - evidence, -kEvidenceOfMapErrors,
                               kEvidenceOfMapErrors);
}

double LeastLogPrior(double log_prior_of_place) { return log_prior_of_place - 2; }

bool ViewResembles(const Hypothesis& leader) { return leader.fit.hit >= kLookAlikeHitShare; }

// The log-prior of a look-alike that a ride is as likely to have led to as not. The view decides
// between it and the leader, unless the view is unlike the leader's place: what fits better is then
// no look-alike, and may only draw level.
double LogPriorOfLookAlike(const Hypothesis& leader, const std::vector<Hypothesis>& found) {
  if (ViewResembles(leader)) return leader.log_prior;
  double best = leader.evidence;
  for (const Hypothesis& place : found) best = std::max(best, place.evidence);
  return leader.log_odds() - best;
}

// Raises the priors of the look-alikes among `found` to what a ride gives them. Those on the
// leader's floor gain too, or a robot that was carried by hand would be taken to the same place on
// another.
void CreditRide(const Posterior& posterior, std::vector<Hypothesis>& found) {
  const Hypothesis& leader = posterior.leader();
  const double log_prior = LogPriorOfLookAlike(leader, found);
  for (Hypothesis& place : found) {
    if (place.fit.hit < leader.fit.hit - kLookAlikeHitMargin) continue;
    const double log_odds =
        place.floor == leader.floor ? std::min(posterior.log_ridden, 0.0) : posterior.log_ridden;
    place.log_prior = std::max(place.log_prior, log_prior + log_odds);
  }
}

}  // namespace

double LogPriorOfPlace(double area_m2, bool vouched_for) {
  return -std::log((vouched_for ? 0.1 : 1) * kOddsOfWrongMap + area_m2 / kAreaPerLookAlikeM2);
}

Posterior Predict(Posterior posterior, const GaussianPose& moved, double novelty) {
  for (Hypothesis& hypothesis : posterior.hypotheses) {
    hypothesis.map_from_base = hypothesis.map_from_base * moved;
    hypothesis.log_prior += novelty * LastingEvidence(hypothesis, posterior.leader());
  }
  if (posterior.crowded_out == 0) {
    const double faded = Distance(Pose{}, moved.mean) / kLookAlikeLengthM;
    posterior.log_carried = std::max(Posterior::kNever, posterior.log_carried - faded);
    posterior.log_ridden = std::max(Posterior::kNever, posterior.log_ridden - faded);
  }
  return posterior;
}

Posterior AllowForKidnap(Posterior posterior, double probability) {
  if (posterior.empty()) return posterior;
  const double log_carried = std::max(std::log(probability), Posterior::kNever);
  double log_elsewhere = 0;
  for (const Hypothesis& hypothesis : posterior.hypotheses) {
    log_elsewhere = LogSum(log_elsewhere, log_carried + hypothesis.log_prior);
  }
  const double log_stayed = std::log1p(-probability);
  for (Hypothesis& hypothesis : posterior.hypotheses) {
    hypothesis.log_prior += log_stayed - log_elsewhere;
  }
  posterior.log_carried = LogSum(posterior.log_carried, log_carried - log_stayed);
  return posterior;
}

Posterior AllowForRide(Posterior posterior, double kidnap_probability) {
  if (posterior.empty() || kidnap_probability < kKidnapLikeARide) return posterior;
  posterior.log_ridden =
      std::max(posterior.log_ridden, std::log(kidnap_probability / (1 - kidnap_probability)));
  return posterior;
}

Hypothesis Slipped(Hypothesis hypothesis) {
  Covariance& covariance = hypothesis.map_from_base.covariance;
  covariance = covariance + Covariance::FromSigmas(kSlipSigmaM, kSlipSigmaRad);
  hypothesis.log_prior += kLogOddsOfSlip;
  return hypothesis;
}

Posterior AllowForSlip(Posterior posterior, double break_log_ratio) {
  if (posterior.empty()) return posterior;
  const Hypothesis& leader = posterior.leader();
  // People only shorten beams. At a wrong pose, others seem too long.
  const bool contradicted = leader.evidence < kEvidenceOfUnfound &&
                            leader.fit.through_wall + leader.fit.unmapped > kOverlongShare;
  if (!contradicted || SigmaOf(leader) >= kSlipSigmaM / 2) return posterior;
  std::vector<Hypothesis>& all = posterior.hypotheses;
  for (size_t i = 0, count = all.size(); i < count; ++i) {
    if (RankOnFloor(all, i) > 0) continue;
    all.push_back(Slipped(all[i]));
    all.back().log_prior += std::min(break_log_ratio, 0.0);
  }
  return posterior;
}

Posterior FavourNarrowed(Posterior posterior) {
  for (Hypothesis& wide : posterior.hypotheses) {
    if (wide.evidence <= kEvidenceOfUnfound || SigmaOf(wide) <= kSharpSigmaM) continue;
    double lead = 0;
    for (const Hypothesis& inside : posterior.hypotheses) {
      if (inside.floor != wide.floor || SigmaOf(inside) > kSharpSigmaM / 2 ||
          !Covers(wide.map_from_base, inside.map_from_base.mean))
        continue;
      lead = std::max(lead, inside.evidence - wide.evidence);
    }
    wide.evidence = std::max(wide.evidence - kLeadRecounts * lead, kEvidenceOfUnfound);
  }
  return posterior;
}

Posterior CreditForesight(Posterior posterior) {
  double best = 0;
  for (const Hypothesis& hypothesis : posterior.hypotheses) {
    best = std::clamp(hypothesis.evidence, best, kMostForesight);
  }
  // A vague hypothesis passes the credit on to its children.
  for (Hypothesis& hypothesis : posterior.hypotheses) {
    hypothesis.log_prior += IsVague(hypothesis) ? best : std::clamp(hypothesis.evidence, 0.0, best);
  }
  posterior.log_carried -= best;
  return posterior;
}

double LogPriorOfChild(const Hypothesis& parent, const GaussianPose& narrowed,
                       double log_prior_of_place) {
  const GaussianPose& wide = parent.map_from_base;
  const double narrowing = LogPlaceCount(wide.covariance) - LogPlaceCount(narrowed.covariance);
  return parent.log_prior -
         std::clamp(narrowing - kMostForesight, 0.0, std::max(0.0, -log_prior_of_place)) -
         DistanceSq(wide, narrowed.mean) / 2;
}

Posterior Settle(Posterior posterior, size_t max_count, double log_prior_of_place) {
  if (posterior.empty()) return posterior;
  std::vector<Hypothesis>& all = posterior.hypotheses;
  all.front().log_prior = std::max(all.front().log_prior, LeastLogPrior(log_prior_of_place));
  if (all.size() == 1) return posterior;

  SortRivals(all);
  if (const size_t next = NextLeader(posterior); next != 0) {
    std::swap(all.front(), all[next]);
    SortRivals(all);
  }

  const double best = std::max({0.0, all[0].log_odds(), all[1].log_odds()});
  const double best_prior = std::ranges::max_element(all, {}, &Hypothesis::log_prior)->log_prior;
  size_t kept = 1;
  for (size_t i = 1; i < all.size(); ++i) {
    // One bad view alone is not the end of a hypothesis.
    if (all[i].log_odds() < best - kHopelessLogOdds &&
        all[i].log_prior < std::max(best_prior, 0.0) - kHopelessLogOdds / 2) {
      continue;
    }
    // A wide one has served once a place inside it is sure.
    if (all[i].floor == all[0].floor && SigmaOf(all[i]) > 2 * SigmaOf(all[0]) &&
        SigmaOf(all[i]) > kSharpSigmaM &&
        all[i].log_odds() < all[0].log_odds() - kHopelessLogOdds / 2 &&
        Covers(all[i].map_from_base, all[0].map_from_base.mean)) {
      continue;
    }
    const auto same = std::find_if(all.begin(), all.begin() + kept, [&](const Hypothesis& better) {
      return AreOne(better, all[i]);
    });
    if (same != all.begin() + kept) {
      same->log_prior = std::max(same->log_prior, all[i].log_prior);
    } else if (kept == max_count) {
      posterior.crowded_out = std::max(posterior.crowded_out, std::exp(all[i].log_odds() - best));
    } else if (kept++ != i) {
      all[kept - 1] = std::move(all[i]);
    }
  }
  all.erase(all.begin() + kept, all.end());
  if (posterior.crowded_out < kWorthSearching / 10) posterior.crowded_out = 0;
  return posterior;
}

Posterior KeepAllInPlay(Posterior posterior, double log_prior_of_place) {
  for (Hypothesis& hypothesis : posterior.hypotheses) {
    hypothesis.log_prior = std::max(hypothesis.log_prior, LeastLogPrior(log_prior_of_place));
  }
  return posterior;
}

bool IsInDoubt(const Posterior& posterior) {
  return ProbabilityOfElsewhere(posterior) > 5 * kWorthSearching;
}

bool NeedsProposals(const Posterior& posterior, absl::FunctionRef<double()> perfect_evidence,
                    double log_prior_of_place) {
  if (posterior.empty()) return true;
  const Hypothesis& leader = posterior.leader();
  // By how much a look-alike would have to fit better than the leader to matter.
  const double needed = std::log(kWorthSearching / 2) - posterior.log_carried - log_prior_of_place;
  return IsInDoubt(posterior) || std::exp(posterior.log_ridden) > kWorthSearching / 4 ||
         posterior.crowded_out > kWorthSearching / 2 ||
         (needed < kMostRegret && needed < perfect_evidence() - leader.evidence) ||
         LogPlaceCount(leader.map_from_base.covariance) > kLogMostCoveredPlaces;
}

Posterior Admit(Posterior posterior, std::vector<Hypothesis> found, size_t max_count,
                double log_prior_of_place) {
  const double log_unproposed =
      posterior.empty() ? 0 : LogSum(0, posterior.leader().log_prior + posterior.log_carried);
  for (Hypothesis& place : found) place.log_prior = log_unproposed + log_prior_of_place;
  if (!posterior.empty() && posterior.log_ridden > Posterior::kNever) CreditRide(posterior, found);
  std::ranges::move(found, std::back_inserter(posterior.hypotheses));
  posterior.crowded_out = 0;
  posterior = Settle(std::move(posterior), max_count, log_prior_of_place);
  // What did not fit in may be as good as the leader, for all that later views can tell.
  posterior.log_carried =
      posterior.crowded_out > 0 ? log_unproposed - posterior.leader().log_prior : Posterior::kNever;
  if (posterior.crowded_out == 0 && (posterior.empty() || ViewResembles(posterior.leader()))) {
    posterior.log_ridden = Posterior::kNever;
  }
  return posterior;
}

std::vector<double> Probabilities(const Posterior& posterior) {
  const double total = LogTotal(posterior);
  std::vector<double> probabilities;
  probabilities.reserve(posterior.hypotheses.size());
  for (const Hypothesis& hypothesis : posterior.hypotheses) {
    probabilities.push_back(std::exp(hypothesis.log_odds() - total));
  }
  return probabilities;
}

double ProbabilityOfElsewhere(const Posterior& posterior) { return std::exp(-LogTotal(posterior)); }

double ProbabilityOfOtherFloors(const Posterior& posterior) {
  const double total = LogTotal(posterior);
  double others = 0;
  for (const Hypothesis& each : posterior.hypotheses) {
    if (each.floor != posterior.leader().floor) others += std::exp(each.log_odds() - total);
  }
  return others;
}

double ProbabilityInside(const Posterior& posterior, const GaussianPose& belief) {
  const double total = LogTotal(posterior);
  double inside = 0;
  for (const Hypothesis& each : posterior.hypotheses) {
    if (Covers(belief, each.map_from_base.mean)) inside += std::exp(each.log_odds() - total);
  }
  return inside;
}

double ProbabilityNearLeader(const Posterior& posterior, double radius_m) {
  const Hypothesis& leader = posterior.leader();
  const double total = LogTotal(posterior);
  double near = std::exp(leader.log_odds() - total);
  if (leader.cloud) near *= leader.cloud->filter.report().heaviest.weight;
  for (size_t i = 1; i < posterior.hypotheses.size(); ++i) {
    const Hypothesis& rival = posterior.hypotheses[i];
    if (rival.floor != leader.floor || !Covers(leader.map_from_base, rival.map_from_base.mean))
      continue;
    near += std::exp(rival.log_odds() - total) *
            std::erf(radius_m / (SigmaOf(rival) + 1e-9) / std::numbers::sqrt2);
  }
  return near / (1 + posterior.crowded_out);
}

}  // namespace fleetloc
