#include "client/replay/scorer.h"

#include <cmath>

#include "gtest/gtest.h"

namespace fleetloc::replay {
namespace {

TEST(ScorerTest, GivesTheFiguresOfAWorkedExample) {
  Scorer scorer({{1, {0, 0, 3.1}}, {2, {1, 0, 0}}, {3, {2, 0, 0}}, {4, {3, 0, 0}}, {5, {}}});
  // The 95 % ellipse reaches 0.245 m along x and 0.49 m along y.
  const Covariance spread{.xx = 0.01, .yy = 0.04};
  scorer.Add(3, GaussianPose{{2, 0.4, 0.3}, spread}, /*tracking=*/true);
  scorer.Add(1, GaussianPose{{0.3, 0, -3.1}, spread}, /*tracking=*/true);
  scorer.Add(2, GaussianPose{{1, 1.2, 0}, spread}, /*tracking=*/true);
  scorer.Add(4, std::nullopt, /*tracking=*/false);

  const Score score = scorer.score();
  EXPECT_EQ(score.compared, 4);
  EXPECT_EQ(score.lost, 2);
  EXPECT_EQ(score.wrong_while_tracking, 1);
  EXPECT_EQ(score.posed, 3);
  EXPECT_EQ(score.covered, 1);
  EXPECT_DOUBLE_EQ(score.median_m, 0.4);
  EXPECT_DOUBLE_EQ(score.rms_m, 1.3 / std::sqrt(3));
  EXPECT_DOUBLE_EQ(score.p95_m, 1.12);
  EXPECT_DOUBLE_EQ(score.max_m, 1.2);
  EXPECT_NEAR(score.median_rad, 0.0832, 1e-4);
}

TEST(ScorerTest, PairsEachReferencePoseWithItsNearestRowOnly) {
  Scorer scorer({{1, {}}, {2, {}}, {3, {}}});
  for (const double stamp_s : {0.5, 0.995, 1.001, 1.004, 2.02, std::nan(""), 3.009, 9.0}) {
    scorer.Add(stamp_s, GaussianPose{}, /*tracking=*/true);
  }
  const std::vector<Scorer::Pair> pairs = scorer.pairs();
  ASSERT_EQ(pairs.size(), 2);
  EXPECT_EQ(pairs[0].row, 2);
  EXPECT_EQ(pairs[1].row, 6);
}

}  // namespace
}  // namespace fleetloc::replay
