#include "client/replay/scorer.h"

#include <cmath>

#include "gtest/gtest.h"

namespace fleetloc::replay {
namespace {

TEST(ScorerTest, GivesTheFiguresOfAWorkedExample) {
  Scorer scorer({{1, {0, 0, 3.1}}, {2, {1, 0, 0}}, {3, {2, 0, 0}}, {4, {3, 0, 0}}, {5, {}}});
  scorer.Add(3, Pose{2, 0.4, 0.3});
  scorer.Add(1, Pose{0.3, 0, -3.1});
  scorer.Add(2, Pose{1, 1.2, 0});
  scorer.Add(4, std::nullopt);

  const Score score = scorer.score();
  EXPECT_EQ(score.compared, 4);
  EXPECT_EQ(score.lost, 2);
  EXPECT_DOUBLE_EQ(score.median_m, 0.4);
  EXPECT_DOUBLE_EQ(score.rms_m, 1.3 / std::sqrt(3));
  EXPECT_DOUBLE_EQ(score.p95_m, 1.12);
  EXPECT_DOUBLE_EQ(score.max_m, 1.2);
  EXPECT_NEAR(score.median_rad, 0.0832, 1e-4);
}

TEST(ScorerTest, PairsEachReferencePoseWithItsNearestRowOnly) {
  Scorer scorer({{1, {}}, {2, {}}, {3, {}}});
  for (const double stamp_s : {0.5, 0.995, 1.001, 1.004, 2.02, std::nan(""), 3.009, 9.0}) {
    scorer.Add(stamp_s, Pose{});
  }
  const std::vector<Scorer::Pair> pairs = scorer.pairs();
  ASSERT_EQ(pairs.size(), 2);
  EXPECT_EQ(pairs[0].row, 2);
  EXPECT_EQ(pairs[1].row, 6);
}

}  // namespace
}  // namespace fleetloc::replay
