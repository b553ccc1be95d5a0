#include "core/odometry/continuity.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace fleetloc {
namespace {

// The prior probability of a kidnap is the square of the unwatched time over this, up to a half:
// one in 100,000 between two scans, and one in a hundred after three seconds.
constexpr double kCarriedWithinS = 30;
constexpr double kMostKidnapProbability = 0.5;
// Of what usually agrees, the share that agrees with another place's view by chance, as corridors
// do.
constexpr double kChanceShare = 0.35;
// One doorway or passer-by changes many pieces at once, so fewer count for a break than against
// one.
constexpr double kMostPiecesForBreak = 20;
constexpr double kMostPiecesAgainstBreak = 60;
// Wheels err by up to this much of a slip's cost all the time.
constexpr double kUsualSlipCost = 3;

// Kullback-Leibler, between two coins.
double Divergence(double share, double expected) {
  share = std::clamp(share, 0.001, 0.999);
  return share * std::log(share / expected) + (1 - share) * std::log((1 - share) / (1 - expected));
}

}  // namespace

double Continuity::Weigh(const Sequel& sequel) {
  const double count = std::min(sequel.count, std::exchange(last_count, sequel.count));
  const double usual = std::clamp(usual_agreement, 0.35, 0.9);
  const double chance = kChanceShare * usual;
  // The last five views or so, of which a break counts as a slight drop.
  usual_agreement += 0.2 * std::max(sequel.agreement - usual_agreement, -0.2);
  return std::min(count, kMostPiecesForBreak) *
             Divergence(std::min(sequel.agreement, usual), usual) -
         std::min(count, kMostPiecesAgainstBreak) *
             Divergence(std::max(sequel.agreement, chance), chance) +
         std::max(0.0, sequel.slip_cost - kUsualSlipCost);
}

double Continuity::TakeKidnapProbability(double log_ratio) {
  // Stamps may stand still.
  const double share = std::max(std::exchange(unwatched_s, 0), 0.1) / kCarriedWithinS;
  const double prior = std::min(share * share, kMostKidnapProbability);
  return std::min(1 / (1 + (1 - prior) / prior * std::exp(-log_ratio)), kMostKidnapProbability);
}

}  // namespace fleetloc
