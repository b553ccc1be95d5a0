#include "client/report/report.h"

#include <algorithm>
#include <numbers>

#include "client/report/summary.h"
#include "client/web/encoding.h"
#include "gmock/gmock.h"
#include "proto/convert.h"

namespace fleetloc::report {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

Sample SampleAt(double stamp_s, v1::State state = v1::STATE_TRACKING,
                const std::optional<Pose>& pose = Pose{}, const std::optional<Pose>& odometry = {},
                const std::optional<Pose>& reference = {}) {
  v1::Estimate estimate;
  estimate.set_stamp_s(stamp_s);
  estimate.set_state(state);
  estimate.set_map_fit(1);
  if (pose) *estimate.mutable_pose() = ToProto(*pose);
  return {estimate, odometry, reference};
}

TEST(MapPictureTest, HasRunsThatEndWithTheirRow) {
  v1::Map map;
  map.mutable_grid()->set_width(4);
  map.mutable_grid()->set_height(2);
  map.mutable_grid()->set_cells({'\xff', 50, 100, 0, 0, 0, 0, 100});

  const web::MapPicture picture = web::PictureOf(map);
  EXPECT_THAT(picture.runs(), ElementsAre(2 * 4 + 0, 1 * 4 + 2, 1 * 4 + 1, 3 * 4 + 1, 1 * 4 + 2));
  EXPECT_EQ(picture.map().grid().cells(), "");
}

TEST(ReportTest, LaysOdometryOverTheFirstTrackedPose) {
  constexpr double kNorth = std::numbers::pi / 2;
  const web::Report report = SummarizeFloor(
      {.floors = {{}},
       .samples = {SampleAt(0, v1::STATE_AMBIGUOUS, Pose{-50, 0, 0}, Pose{100, 0, 0}),
                   SampleAt(1, v1::STATE_TRACKING, Pose{5, 5, kNorth}, Pose{101, 0, 0}),
                   SampleAt(2, v1::STATE_TRACKING, Pose{5, 6, kNorth}, Pose{103, 0, 0})}},
      0);

  EXPECT_THAT(report.odometry().x_m(), ElementsAre(5, 5, 5));
  EXPECT_THAT(report.odometry().y_m(), ElementsAre(4, 5, 7));
}

TEST(ReportTest, EachFloorHasItsOwnPartOfThePathsInItsOwnFrame) {
  Replay replay = {.floors = {{"ground"}, {"first"}},
                   .samples = {SampleAt(0, v1::STATE_TRACKING, Pose{1, 0, 0}, Pose{0, 0, 0}),
                               SampleAt(1, v1::STATE_TRACKING, Pose{50, 0, 0}, Pose{1, 0, 0}),
                               SampleAt(2, v1::STATE_TRACKING, Pose{51, 0, 0}, Pose{3, 0, 0})}};
  replay.samples[1].floor = replay.samples[2].floor = 1;

  EXPECT_THAT(SummarizeFloor(replay, 0).estimate().x_m(), ElementsAre(1));
  const web::Report first = SummarizeFloor(replay, 1);
  EXPECT_EQ(first.title(), "first");
  EXPECT_THAT(first.estimate().time_s(), ElementsAre(1, 2));
  EXPECT_THAT(first.odometry().x_m(), ElementsAre(50, 52));
}

TEST(ReportTest, HasErrorsWhereThereIsBothAPoseAndAReference) {
  const web::Report report =
      Summarize({.samples = {SampleAt(0, v1::STATE_SEARCHING, {}, {}, Pose{}), SampleAt(1),
                             SampleAt(2, v1::STATE_TRACKING, Pose{3, 4, 3}, {}, Pose{0, 0, -3})}});

  EXPECT_THAT(report.position_error_m().time_s(), ElementsAre(2));
  EXPECT_THAT(report.position_error_m().values(), ElementsAre(5));
  EXPECT_THAT(report.heading_error_deg().values(), ElementsAre(16.2253));
}

TEST(ReportTest, TimeRunsForwardWhateverTheStampsDo) {
  Replay replay{.floors = {{}}};
  for (const double stamp_s : {1000.0, 1002.0, 1001.0, 1003.0, 9e6, 9e6 + 1, 5.0, 6.0}) {
    replay.samples.push_back(SampleAt(stamp_s));
  }
  EXPECT_THAT(SummarizeFloor(replay, 0).estimate().time_s(),
              ElementsAre(0, 2, 2, 3, 63, 64, 64, 65));
}

TEST(ReportTest, ThinningKeepsOneBadUpdateInALongLog) {
  Replay replay{.floors = {{}},
                .samples = std::vector(5 * kMaxPoints + 1,
                                       SampleAt(0, v1::STATE_TRACKING, Pose{}, {}, Pose{}))};
  for (size_t i = 0; i < replay.samples.size(); ++i) replay.samples[i].stamp_s = i;
  Sample& bad = replay.samples[12345];
  bad.state = v1::STATE_LOST;
  bad.map_fit = 0.25;
  bad.map_from_base = Pose{7, 0, 0};

  const web::Report report = Summarize(replay);
  EXPECT_LE(SummarizeFloor(replay, 0).estimate().x_m_size(), kMaxPoints);
  EXPECT_LE(report.map_fit().values_size(), kMaxPoints);
  EXPECT_EQ(std::ranges::max(report.position_error_m().values()), 7);
  EXPECT_EQ(std::ranges::min(report.map_fit().values()), 0.25);
  ASSERT_EQ(report.states_size(), 3);
  EXPECT_EQ(report.states(1).from_s(), 12345);
  EXPECT_EQ(report.states(1).updates(), 1);
}

TEST(ReportTest, NoTextBecomesMarkupOrIsExpanded) {
  const std::string text = "</script><b>{{modules}}";
  v1::Map map;
  map.add_zones()->set_kind(text);

  const absl::StatusOr<std::string> page =
      RenderReport({.title = text + "\xff", .figures = {{text, text}}, .floors = {{text, map}}});
  ASSERT_TRUE(page.ok()) << page.status();
  EXPECT_THAT(*page, Not(HasSubstr("<b>")));
  EXPECT_THAT(*page, HasSubstr(R"("kind":"\u003c/script\u003e\u003cb\u003e{{modules}}")"));
}

}  // namespace
}  // namespace fleetloc::report
