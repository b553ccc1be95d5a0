#include "client/bridge/correction.h"

#include "gtest/gtest.h"

namespace fleetloc::bridge {
namespace {

v1::Estimate Said(v1::State state, double x_m, uint32_t jumps = 0) {
  v1::Estimate estimate;
  estimate.set_state(state);
  estimate.set_jump_count(jumps);
  estimate.mutable_map_from_odom()->set_x_m(x_m);
  return estimate;
}

TEST(CorrectionTest, NeverFollowsAMereGuess) {
  Correction correction({});
  correction.Hear(Said(v1::STATE_AMBIGUOUS, 1));
  EXPECT_FALSE(correction.map_from_odom());
  correction.Hear(Said(v1::STATE_TRACKING, 2));
  correction.Hear(Said(v1::STATE_AMBIGUOUS, 3));
  correction.Hear(Said(v1::STATE_LOST, 4));
  correction.Hear(Said(v1::STATE_AMBIGUOUS, 5, /*jumps=*/1));
  EXPECT_EQ(correction.map_from_odom(), Pose{3});
  correction.TrustNextPlace();
  correction.Hear(Said(v1::STATE_AMBIGUOUS, 6, /*jumps=*/2));
  EXPECT_EQ(correction.map_from_odom(), Pose{6});
}

TEST(CorrectionTest, CountsTheWayDrivenEvenInACircle) {
  Correction correction({.time_s = 100, .distance_m = 7});
  correction.Hear(Said(v1::STATE_TRACKING, 1));
  for (int i = 0; i <= 80; ++i) {
    correction.Advance({{0.1 * i, 0.1 * i}, Integrate({1, 0, 1}, 0.1 * i)});
    EXPECT_EQ(correction.expired(), i > 70) << i;
  }
  EXPECT_EQ(correction.state(), v1::STATE_LOST);
}

TEST(CorrectionTest, OutlastsStepsOfTheClockAndOfTheOdometry) {
  Correction correction({});
  correction.Hear(Said(v1::STATE_TRACKING, 1));
  correction.Advance({{5000, 0.0}, {50}});
  correction.Advance({{9000, 0.1}, {50}});
  correction.Advance({{10, 0.2}, {0}});
  EXPECT_EQ(correction.state(), v1::STATE_TRACKING);
  EXPECT_EQ(correction.map_from_odom(), Pose{51});
}

}  // namespace
}  // namespace fleetloc::bridge
