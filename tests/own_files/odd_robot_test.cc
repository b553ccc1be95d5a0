// Faults that reach the estimate through a bag or a map file, from the file to the pose.

#include <cmath>
#include <functional>
#include <numbers>
#include <sstream>

#include "client/formats/map/map_file.h"
#include "client/scenarios/messages.h"
#include "tests/bag_writer/bags.h"
#include "tests/bag_writer/office_run.h"
#include "tests/own_files/replaying.h"

namespace fleetloc::test {
namespace {

constexpr double kPi = std::numbers::pi;

// The output is in log order, whatever the stamps, so rows are matched by their place.
void ExpectTracked(const OfficeRun& run, std::vector<std::string> flags = {},
                   double grid_yaw_rad = 0) {
  const TempFolder folder;
  Must(formats::WriteMap(sim::ToMap(sim::GridMapOf(run.world, 0.05, grid_yaw_rad)),
                         folder / "map.yaml"));
  const size_t lidars = 1 + flags.size() / 4;
  flags.insert(flags.end(),
               {"--map", folder / "map.yaml", "--log",
                folder.Write("run.mcap", McapFile(run.messages)), PoseFlag(run.start)});
  std::istringstream rows(Replayed(flags).tum);
  for (const formats::StampedPose& truth : run.truth) {
    std::string row;
    for (size_t i = 0; i < lidars; ++i) ASSERT_TRUE(std::getline(rows, row));
    double stamp_s = 0;
    Point position;
    std::istringstream(row) >> stamp_s >> position.x_m >> position.y_m;
    ASSERT_LT(Distance(position, truth.pose.position()), 0.1) << truth.stamp_s;
  }
}

template <typename Content>
void EditFrom(double from_s, const std::string& topic, OfficeRun& run,
              const std::function<void(Content&)>& edit) {
  for (RosMessage& message : run.messages) {
    if (message.topic == topic && message.arrival_s > OfficeRun::kStartS + from_s)
      edit(std::get<Content>(message.content));
  }
}

TEST(OddRobotTest, TracksWithAnyMountAndDirectionOfSweep) {
  for (const Mount& mount :
       {Mount{.x_m = 0.2, .roll_rad = kPi}, Mount{.y_m = 0.2, .pitch_rad = kPi},
        Mount{.x_m = -0.2, .yaw_rad = kPi}, Mount{.roll_rad = kPi, .yaw_rad = 0.8}}) {
    for (const double field_of_view_rad : {4.0, -4.0}) {
      ExpectTracked(
          OfficeRun(8, {{.beams = 120, .field_of_view_rad = field_of_view_rad, .mount = mount}}));
    }
  }
}

TEST(OddRobotTest, TracksWithTwoLidars) {
  ExpectTracked(OfficeRun(8, {{.beams = 90, .field_of_view_rad = 3, .mount = {.x_m = 0.3}},
                              {.beams = 121,
                               .field_of_view_rad = 3,
                               .mount = {.x_m = -0.3, .roll_rad = kPi, .yaw_rad = kPi}}}),
                {"--scan-topic", "/scan", "--scan-topic", "/scan1"});
}

TEST(OddRobotTest, TracksOnAMapWithAnOriginYaw) {
  for (const double yaw_rad : {1.56, -2.5}) ExpectTracked(OfficeRun(8), {}, yaw_rad);
}

TEST(OddRobotTest, TracksThroughGarbageAndRestartsOfTheOdometry) {
  OfficeRun run(10);
  int sample = 0;
  EditFrom<RosPose>(-1, "/tf", run, [&](RosPose& pose) {
    ++sample;
    if (sample < 100) pose.position_m[0] += 5e4;
    if (sample % 31 == 0) pose.position_m[1] = sample % 2 == 0 ? 1e256 : NAN;
  });
  ExpectTracked(run);
}

TEST(OddRobotTest, TracksThroughStepsOfEitherClock) {
  for (const double step_s : {-1.32, -3600.0, 280 * 86400.0}) {
    for (const bool lidar_only : {false, true}) {
      // A lidar that is a second behind the odometry cannot be told from one with that much delay.
      if (lidar_only && step_s == -1.32) continue;
      SCOPED_TRACE(testing::Message() << step_s << (lidar_only ? " s, lidar only" : " s"));
      OfficeRun run(8);
      EditFrom<RosScan>(-1, "/scan", run, [](RosScan& scan) { scan.stamp_s += 1e4; });
      EditFrom<RosPose>(-1, "/tf", run, [](RosPose& pose) { pose.stamp_s += 1e4; });
      EditFrom<RosScan>(4.01, "/scan", run, [&](RosScan& scan) { scan.stamp_s += step_s; });
      if (!lidar_only)
        EditFrom<RosPose>(4.01, "/tf", run, [&](RosPose& pose) { pose.stamp_s += step_s; });
      ExpectTracked(run);
    }
  }
}

}  // namespace
}  // namespace fleetloc::test
