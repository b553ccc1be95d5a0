#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <sstream>

#include "client/formats/map/map_file.h"
#include "client/scenarios/messages.h"
#include "google/protobuf/struct.pb.h"
#include "google/protobuf/util/json_util.h"
#include "tests/bag_writer/bags.h"
#include "tests/bag_writer/office_run.h"
#include "tests/support/checks.h"
#include "tests/support/process.h"

namespace fleetloc::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// The lidar is really 20 cm ahead and faces forward.
class CalibrateCommandTest : public testing::Test {
 protected:
  CalibrateCommandTest() {
    Must(formats::WriteMap(sim::ToMap(sim::GridMapOf(run_.world, 0.05, 0.07)),
                           folder_ / "map.yaml"));
  }

  RosPose& stated() { return std::get<RosPose>(run_.messages.front().content); }

  Outcome Run(const std::string& command, std::vector<std::string> flags = {},
              const std::string& map = "map.yaml") {
    flags.insert(flags.begin(), {command, "--map", folder_ / map, "--log",
                                 folder_.Write("run.mcap", McapFile(run_.messages))});
    return Fleetloc(flags);
  }

  TempFolder folder_;
  OfficeRun run_{90};
};

TEST_F(CalibrateCommandTest, PrintsAnOriginThatEndsTheFinding) {
  stated().position_m[0] = 0.13;
  stated().roll_pitch_yaw_rad[2] = 0.04;
  EXPECT_THAT(Run("replay").out, HasSubstr("mount_offset"));

  const Outcome outcome = Run("calibrate");
  ASSERT_THAT(outcome.out, HasSubstr("joint from \"base_link\"")) << outcome;
  EXPECT_NEAR(std::stod(outcome.out.substr(outcome.out.find("radius by ") + 10)), 1 / 1.03, 0.005);
  auto& [x, y, z] = stated().position_m;
  auto& [roll, pitch, yaw] = stated().roll_pitch_yaw_rad;
  std::istringstream(outcome.out.substr(outcome.out.find("xyz=") + 5)) >> x >> y >> z;
  std::istringstream(outcome.out.substr(outcome.out.find("rpy=") + 5)) >> roll >> pitch >> yaw;
  EXPECT_TRUE(Within({x, y, yaw}, {0.2, 0, 0}, 0.01, 0.003)) << outcome;
  EXPECT_EQ(z, 0.2);
  EXPECT_THAT(Run("replay").out, Not(HasSubstr("mount_offset")));
}

TEST_F(CalibrateCommandTest, JsonNamesEachLidarByItsFrame) {
  const std::string frame = "front \"laser\"";
  stated().child = frame;
  for (RosMessage& message : run_.messages) {
    if (auto* scan = std::get_if<RosScan>(&message.content)) {
      scan->frame = frame;
      scan->stamp_s += 0.06;
    }
  }
  const Outcome outcome = Run("calibrate", {"--json"});
  google::protobuf::Struct result;
  ASSERT_TRUE(google::protobuf::util::JsonStringToMessage(outcome.out, &result).ok()) << outcome;
  EXPECT_NEAR(result.fields().at("wheel_scale").number_value(), 1.03, 0.007);
  const auto& lidar =
      result.fields().at("lidars").list_value().values().at(0).struct_value().fields();
  EXPECT_EQ(lidar.at("frame").string_value(), frame);
  EXPECT_NEAR(lidar.at("x_m").number_value(), 0.2, 0.01);
  EXPECT_NEAR(lidar.at("delay_s").number_value(), 0.06, 0.01);
  EXPECT_LT(lidar.at("delay_sigma_s").number_value(), 0.01);
}

TEST_F(CalibrateCommandTest, GivesNoNumbersOnTheWrongMap) {
  Must(formats::WriteMap(sim::ToMap(sim::GridMapOf(sim::RingCorridor())), folder_ / "other.yaml"));
  const Outcome outcome = Run("calibrate", {}, "other.yaml");
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_EQ(outcome.out, "");
  EXPECT_THAT(outcome.err, HasSubstr("tracked on this map in only"));
}

}  // namespace
}  // namespace fleetloc::test
