#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "core/base/random.h"
#include "core/belief/findings.h"
#include "core/belief/posterior.h"
#include "core/belief/state.h"

namespace fleetloc {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;

constexpr double kPlacePrior = -2;

Hypothesis At(double x_m, double odds, double evidence = 0, double sigma_m = 0.02) {
  return {.map_from_base = {{x_m, 0, 0}, Covariance::FromSigmas(sigma_m, 0.01)},
          .log_prior = std::log(odds),
          .evidence = evidence};
}

Posterior Tracked(std::vector<Hypothesis> hypotheses) {
  return {.hypotheses = std::move(hypotheses), .found_before = true};
}

double LeaderXM(const Posterior& posterior) { return posterior.leader().map_from_base.mean.x_m; }

TEST(PosteriorTest, PlacesAndElsewhereShareTheProbabilityByTheirOdds) {
  const Posterior posterior = Tracked({At(0, 3, std::log(2)), At(10, 3)});
  EXPECT_THAT(Probabilities(posterior), ElementsAre(DoubleNear(0.6, 1e-9), DoubleNear(0.3, 1e-9)));
  EXPECT_NEAR(ProbabilityOfElsewhere(posterior), 0.1, 1e-9);
  EXPECT_NEAR(ProbabilityNearLeader(posterior, 0.5), 0.6, 1e-9);
  EXPECT_EQ(ProbabilityOfElsewhere({}), 1);
}

TEST(PosteriorTest, AKidnapMovesItsShareOfEachPlaceToElsewhere) {
  Random random(1);
  for (int round = 0; round < 200; ++round) {
    Posterior before;
    for (int i = 0; i <= round % 5; ++i) {
      before.hypotheses.push_back(At(10 * i, std::exp(60 * random.Uniform() - 20)));
    }
    const double share = 0.5 * random.Uniform();
    const Posterior after = AllowForKidnap(before, share);
    const std::vector<double> probabilities = Probabilities(after);
    for (size_t i = 0; i < probabilities.size(); ++i) {
      EXPECT_NEAR(probabilities[i], (1 - share) * Probabilities(before)[i], 1e-9);
    }
    EXPECT_NEAR(std::reduce(probabilities.begin(), probabilities.end()),
                1 - ProbabilityOfElsewhere(after), 1e-9);
  }
}

TEST(PosteriorTest, EvidenceCountsOnceForEachNewSurface) {
  Posterior posterior = Tracked({At(0, 1, 2)});
  for (int i = 0; i < 100; ++i) posterior = Predict(posterior, {}, /*novelty=*/0);
  EXPECT_DOUBLE_EQ(posterior.leader().log_odds(), 2);
  for (int i = 0; i < 4; ++i) posterior = Predict(posterior, {{0.5, 0, 0}}, /*novelty=*/0.25);
  EXPECT_DOUBLE_EQ(posterior.leader().log_odds(), 4);
  EXPECT_DOUBLE_EQ(LeaderXM(posterior), 2);
}

TEST(PosteriorTest, ASlipIsTheLessLikelyTheBetterTheScansContinueEachOther) {
  Hypothesis contradicted = At(0, 1e6, -3);
  contradicted.fit.through_wall = 0.5;
  const auto odds_of_slip = [&](double break_ratio) {
    const std::vector<double> probabilities =
        Probabilities(AllowForSlip(Tracked({contradicted}), std::log(break_ratio)));
    return probabilities.at(1) / probabilities.at(0);
  };
  const double unwitnessed = odds_of_slip(1);
  EXPECT_GT(unwitnessed, 0.1);
  EXPECT_NEAR(odds_of_slip(0.01), unwitnessed / 100, 1e-9);
  // A break is allowed for as a kidnap.
  EXPECT_NEAR(odds_of_slip(100), unwitnessed, 1e-9);
}

TEST(PosteriorTest, ATwinThatASearchFindsIsAsLikelyAsAKidnapToIt) {
  const auto twin_over_leader = [](double kidnap_probability) {
    const Posterior posterior =
        Admit(AllowForKidnap(Tracked({At(0, 1e12, 5)}), kidnap_probability), {At(10, 1, 5)},
              /*max_count=*/8, kPlacePrior);
    EXPECT_EQ(LeaderXM(posterior), 0);
    return Probabilities(posterior).at(1) / Probabilities(posterior).at(0);
  };
  EXPECT_LT(twin_over_leader(1e-3), 1e-3);
  EXPECT_GT(twin_over_leader(0.5), 0.1);
}

TEST(PosteriorTest, TheBestOfAWrongMapLosesToElsewhere) {
  const Posterior posterior =
      Admit({}, {At(0, 1, 0.5), At(10, 1, -1)}, /*max_count=*/8, LogPriorOfPlace(2000));
  EXPECT_GT(ProbabilityOfElsewhere(posterior), 0.8);
  EXPECT_EQ(Judge(posterior, {.sigma_m = 0.02, .bound_m = 0.5}), State::kSearching);
}

TEST(PosteriorTest, ThePoseLeavesAPlaceOnlyForOneThatIsSure) {
  const auto leader_with_rival = [](double odds, double evidence) {
    return LeaderXM(
        Settle(Tracked({At(0, 1), At(10, odds / std::exp(evidence), evidence)}), 8, kPlacePrior));
  };
  EXPECT_EQ(leader_with_rival(20, 3), 0);
  EXPECT_EQ(leader_with_rival(1000, 3), 10);
  EXPECT_EQ(leader_with_rival(1000, -1), 0);
}

TEST(PosteriorTest, SettlingMergesWhatHasMetAndDropsTheHopeless) {
  const Posterior posterior =
      Settle(Tracked({At(0, 1e9), At(0.05, 1e8), At(10, 1e8), At(20, 1)}), 8, kPlacePrior);
  ASSERT_EQ(posterior.hypotheses.size(), 2);
  EXPECT_EQ(posterior.hypotheses[1].map_from_base.mean.x_m, 10);
}

TEST(PosteriorTest, PlacesThatFindNoRoomStillCountAgainstTheLeader) {
  const Posterior posterior =
      Admit({}, {At(0, 1, 20), At(10, 1, 20)}, /*max_count=*/1, kPlacePrior);
  ASSERT_EQ(posterior.hypotheses.size(), 1);
  EXPECT_NEAR(ProbabilityNearLeader(posterior, 0.5), 0.5, 1e-6);
  EXPECT_TRUE(NeedsProposals(posterior, [] { return 20.0; }, kPlacePrior));
}

TEST(PosteriorTest, AViewThatContinuesTheLastNeedsNoSearchHoweverBadlyItFits) {
  const auto needs_search = [](double kidnap_probability) {
    Posterior posterior = AllowForKidnap(Tracked({At(0, 1e12)}), kidnap_probability);
    posterior.hypotheses[0].evidence = -3;
    return NeedsProposals(posterior, [] { return 10.0; }, kPlacePrior);
  };
  EXPECT_FALSE(needs_search(1e-9));
  EXPECT_TRUE(needs_search(0.1));
}

TEST(StateTest, FollowsFromTheOddsAndTheBound) {
  const Posterior sure = Tracked({At(0, 1e4)});
  const auto judge = [](const Posterior& posterior, Footing footing) {
    footing.bound_m = 0.5;
    return Judge(posterior, footing);
  };
  EXPECT_EQ(judge({}, {}), State::kSearching);
  EXPECT_EQ(judge(sure, {.sigma_m = 0.16}), State::kTracking);
  // 99 % of a round Gaussian lie within 3.03 standard deviations.
  EXPECT_EQ(judge(sure, {.sigma_m = 0.17}), State::kOdometryOnly);
  EXPECT_EQ(judge(sure, {.sighted = false}), State::kOdometryOnly);
  EXPECT_EQ(judge(sure, {.checked = false}), State::kOdometryOnly);
  EXPECT_EQ(judge(sure, {.sigma_m = 1, .wheels_failed = true}), State::kLost);
  EXPECT_EQ(judge(sure, {.mount_contradicted = true}), State::kLost);
  EXPECT_EQ(judge(Tracked({At(0, 1e4), At(10, 1e3)}), {}), State::kAmbiguous);
  EXPECT_EQ(judge(Tracked({At(0, 0.5)}), {}), State::kAmbiguous);
  EXPECT_EQ(judge(Tracked({At(0, 0.1)}), {}), State::kLost);
  EXPECT_EQ(judge({.hypotheses = {At(0, 0.5)}}, {}), State::kSearching);

  EXPECT_EQ(judge(Tracked({At(0, 100)}), {}), State::kAmbiguous);
  EXPECT_EQ(judge(Tracked({At(0, 100)}), {.was_sure = true}), State::kTracking);
  EXPECT_EQ(judge(Tracked({At(0, 20)}), {.was_sure = true}), State::kAmbiguous);
}

TEST(FindingsTest, EachStaysForTwoSeconds) {
  Findings findings;
  findings.Raise(Finding::Kind::kStaleMap);
  findings.Age(1.9);
  EXPECT_THAT(findings.List(), ElementsAre(Finding{Finding::Kind::kStaleMap}));
  findings.Age(0.2);
  EXPECT_THAT(findings.List(), testing::IsEmpty());
}

}  // namespace
}  // namespace fleetloc
