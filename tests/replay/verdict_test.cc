#include "client/replay/verdict.h"

#include <algorithm>
#include <limits>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/replay/advice.h"
#include "gmock/gmock.h"
#include "proto/names.h"

namespace fleetloc::replay {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

// A robot that drives along y = 2 at 0.5 m/s from x = 0, with ten scans a second.
class StraightRun {
 public:
  struct Stretch {
    v1::State state = v1::STATE_TRACKING;
    float map_fit = 0.9F;
    float through_wall_fraction = 0;
    float blocked_fraction = 0;
    uint32_t jump_count = 0;
    std::vector<v1::Finding::Kind> findings;
  };

  StraightRun& For(int seconds, const Stretch& stretch) {
    for (int scan = 0; scan < 10 * seconds; ++scan) summary.Add(NextRow(stretch));
    return *this;
  }

  Row NextRow(const Stretch& stretch) const {
    const double time_s = 0.1 * summary.rows();
    v1::Estimate estimate;
    estimate.set_stamp_s(1.8e9 + time_s);
    estimate.set_state(stretch.state);
    estimate.mutable_pose()->set_x_m(0.5 * time_s);
    estimate.mutable_pose()->set_y_m(2);
    estimate.set_map_fit(stretch.map_fit);
    estimate.set_jump_count(stretch.jump_count);
    estimate.mutable_diagnostics()->set_through_wall_fraction(stretch.through_wall_fraction);
    estimate.mutable_diagnostics()->set_blocked_fraction(stretch.blocked_fraction);
    for (const v1::Finding::Kind kind : stretch.findings) estimate.add_findings()->set_kind(kind);
    return {.estimate = estimate};
  }

  // On one line.
  std::string Verdict() const {
    return absl::StrJoin(
        absl::StrSplit(FormatVerdict(summary), absl::ByAnyChar(" \n"), absl::SkipEmpty()), " ");
  }

  RunSummary summary;
};

TEST(VerdictTest, AGoodRunGetsAShortOne) {
  StraightRun run;
  run.For(20, {.state = v1::STATE_AMBIGUOUS})
      .For(100, {})
      .For(2, {.findings = {v1::Finding::KIND_SLIPPING_WHEELS}})
      .For(1, {.map_fit = 0.3F, .blocked_fraction = 0.7F});
  EXPECT_THAT(run.Verdict(), AllOf(StartsWith("Verdict: good."), HasSubstr("found after 20 s"),
                                   HasSubstr("slipping_wheels"), Not(HasSubstr("encoders")),
                                   Not(HasSubstr("fitted badly"))));
  EXPECT_LE(std::ranges::count(FormatVerdict(run.summary), '\n'), 10);
}

TEST(VerdictTest, ASmallBadSpotIsShownButSpoilsNoLongRun) {
  StraightRun run;
  run.For(20, {}).For(4, {.map_fit = 0.3F, .through_wall_fraction = 0.7F});
  EXPECT_THAT(run.Verdict(), HasSubstr("things to check"));
  EXPECT_THAT(run.For(500, {}).Verdict(),
              AllOf(StartsWith("Verdict: good."), HasSubstr("(11.0, 2.0) for 4 s")));
}

TEST(VerdictTest, SaysWhereWhenAndWhyTheMapFittedBadly) {
  StraightRun run;
  run.For(20, {})
      .For(4, {.map_fit = 0.3F, .through_wall_fraction = 0.1F, .blocked_fraction = 0.6F})
      .For(36, {})
      .For(8, {.state = v1::STATE_AMBIGUOUS, .map_fit = 0.2F, .through_wall_fraction = 0.7F})
      .For(32, {})
      .For(6, {.map_fit = 0, .findings = {v1::Finding::KIND_MISSING_MAP}});
  EXPECT_THAT(
      run.Verdict(),
      AllOf(StartsWith("Verdict: localized, with things to check."),
            HasSubstr("- (32.0, 2.0) for 8 s, first at 60 s: 20 % fit; mapped things are gone. "
                      "- (51.5, 2.0) for 6 s, first at 100 s: 0 % fit; not on the map. "
                      "- (11.0, 2.0) for 4 s, first at 20 s: 30 % fit; new things are in the way."),
            HasSubstr("began 60 s into the log"), HasSubstr("lasted 8.0 s"),
            HasSubstr("Erase from the map"), HasSubstr("Extend the map")));
}

TEST(VerdictTest, BlamesNoPlaceForAGuessOrForADeadLidar) {
  StraightRun run;
  run.For(100, {})
      .For(10, {.state = v1::STATE_ODOMETRY_ONLY, .map_fit = 0})
      .For(10, {.state = v1::STATE_AMBIGUOUS, .map_fit = 0.2F, .jump_count = 1})
      .For(10, {.jump_count = 1})
      .For(10, {.state = v1::STATE_LOST, .map_fit = 0.2F, .jump_count = 1})
      .For(10, {.state = v1::STATE_AMBIGUOUS, .map_fit = 0.2F, .jump_count = 1});
  EXPECT_THAT(run.Verdict(),
              AllOf(Not(HasSubstr("fitted badly")), HasSubstr("where tracking broke off")));
}

TEST(VerdictTest, TellsAWrongMapFromADriveThatWasTooShort) {
  EXPECT_THAT(
      StraightRun()
          .For(10, {.map_fit = 0.4F})
          .For(90, {.state = v1::STATE_AMBIGUOUS,
                    .map_fit = 0.4F,
                    .findings = {v1::Finding::KIND_STALE_MAP}})
          .Verdict(),
      AllOf(StartsWith("Verdict: the log does not fit this map."), HasSubstr("site and floor"),
            Not(HasSubstr("stale_map")), Not(HasSubstr("fitted badly"))));
  EXPECT_THAT(StraightRun().For(10, {.state = v1::STATE_AMBIGUOUS}).Verdict(),
              AllOf(StartsWith("Verdict: not localized"), HasSubstr("never tracked"),
                    HasSubstr("longer drive"), Not(HasSubstr("site and floor"))));
  EXPECT_THAT(StraightRun().For(10, {.state = v1::STATE_ODOMETRY_ONLY}).Verdict(),
              HasSubstr("tracking.bound_m"));
}

TEST(VerdictTest, ExplainsABriefFindingThatCostThePose) {
  StraightRun run;
  run.For(200, {})
      .For(1, {.state = v1::STATE_LOST, .findings = {v1::Finding::KIND_MAY_HAVE_BEEN_CARRIED}})
      .For(99, {});
  EXPECT_THAT(run.Verdict(),
              AllOf(HasSubstr("things to check"), HasSubstr("If nobody moved the robot"),
                    HasSubstr("0.3 % of the scans, first at 200 s")));
  EXPECT_THAT(run.For(100, {.findings = {v1::Finding::KIND_STALE_MAP}}).Verdict(),
              Not(HasSubstr("If nobody moved the robot")));
}

TEST(VerdictTest, CountsAKindOnceAScanAndNamesEachLidar) {
  StraightRun run;
  run.For(9, {});
  for (int scan = 0; scan < 10; ++scan) {
    Row row =
        run.NextRow({.findings = {v1::Finding::KIND_MOUNT_OFFSET, v1::Finding::KIND_MOUNT_OFFSET,
                                  v1::Finding::KIND_LIDARS_DISAGREE}});
    for (const int lidar : {0, 1}) {
      v1::Finding& finding = *row.estimate.mutable_findings(lidar);
      finding.mutable_lidar_mount()->set_x_m(lidar);
      finding.mutable_measured_mount()->set_x_m(lidar + 0.005 * (scan + 1));
    }
    EXPECT_EQ(FindingNames(row.estimate), "mount_offset lidars_disagree");
    run.summary.Add(row);
  }
  EXPECT_EQ(run.summary.rows_with(v1::Finding::KIND_MOUNT_OFFSET), 10);
  const std::string verdict = run.Verdict();
  EXPECT_THAT(verdict,
              AllOf(HasSubstr("mount_offset: 10.0 %"), HasSubstr("seems to be at x 0.050 m"),
                    HasSubstr("seems to be at x 1.050 m"),
                    HasSubstr("fleetloc calibrate --map FILE --log PATH")));
  EXPECT_EQ(verdict.find("calibrate"), verdict.rfind("calibrate"));
}

TEST(VerdictTest, HasAdviceForEveryKindOfFindingInShortLines) {
  for (int number = v1::Finding::Kind_MIN + 1; number <= v1::Finding::Kind_MAX; ++number) {
    const auto kind = static_cast<v1::Finding::Kind>(number);
    ASSERT_TRUE(AdviceFor(kind)) << FindingName(kind);
    StraightRun run;
    EXPECT_THAT(run.For(1, {.findings = {kind}}).Verdict(), HasSubstr(AdviceFor(kind)->remedy));
    for (const absl::string_view line : absl::StrSplit(FormatVerdict(run.summary), '\n')) {
      EXPECT_LE(line.size(), 80) << line;
    }
  }
}

TEST(VerdictTest, ARefusedScansStampDoesNotUpsetTheTimes) {
  StraightRun run;
  Row row = run.For(5, {}).NextRow({.state = v1::STATE_ODOMETRY_ONLY});
  row.estimate.set_stamp_s(std::numeric_limits<double>::quiet_NaN());
  row.refusal = absl::InvalidArgumentError("stamp_s is not finite");
  run.summary.Add(row);
  EXPECT_THAT(run.For(5, {.findings = {v1::Finding::KIND_FROZEN_LIDAR}}).Verdict(),
              AllOf(HasSubstr("first at 5 s"), HasSubstr("refused")));
}

TEST(MisfitsTest, JoinsVisitsAndKeepsTheLongestOfAnyNumberOfPlaces) {
  Misfits misfits;
  v1::Estimate estimate;
  for (int place = 1; place <= 1000; ++place) {
    estimate.mutable_pose()->set_x_m(20 * place);
    misfits.Add(estimate, place, place == 700 ? 9 : 4);
    estimate.mutable_pose()->set_x_m(place % 2);
    misfits.Add(estimate, place, 5);
  }
  const std::vector<Misfit> places = misfits.List();
  ASSERT_EQ(places.size(), Misfits::kMaxPlaces);
  EXPECT_EQ(places[0].duration_s, 5000);
  EXPECT_EQ(places[0].first_s, 1);
  EXPECT_NEAR(places[0].x_m, 0.5, 1e-9);
  EXPECT_EQ(places[1].x_m, 14000);
}

}  // namespace
}  // namespace fleetloc::replay
