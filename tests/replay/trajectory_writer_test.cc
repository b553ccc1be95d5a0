#include "client/replay/trajectory_writer.h"

#include "tests/support/checks.h"
#include "tests/support/files.h"

namespace fleetloc::replay {
namespace {

using test::Must;

std::string WrittenAs(const std::string& name, const std::string& map = "depot") {
  const test::TempFolder folder;
  TrajectoryWriter writer = Must(TrajectoryWriter::Create(folder / name));
  v1::Estimate estimate;
  estimate.set_map(map);
  estimate.set_stamp_s(976052892.4424);
  estimate.set_state(v1::STATE_SEARCHING);
  Must(writer.Write(estimate));
  estimate.set_state(v1::STATE_ODOMETRY_ONLY);
  estimate.mutable_pose()->set_x_m(-1.5);
  estimate.mutable_covariance()->set_xy(2.5e-7);
  estimate.add_findings()->set_kind(v1::Finding::KIND_FROZEN_LIDAR);
  estimate.add_findings()->set_kind(v1::Finding::KIND_STALE_MAP);
  Must(writer.Write(estimate));
  Must(writer.Flush());
  return test::Slurp(folder / name);
}

TEST(TrajectoryWriterTest, WritesALineForEveryEstimate) {
  EXPECT_EQ(WrittenAs("a.csv"),
            "stamp,x,y,yaw,state,cov_xx,cov_xy,cov_yy,cov_yaw,map_fit,jump_count,particles,"
            "findings,map\n"
            "976052892.442400,,,,searching,,,,,,,,,\n"
            "976052892.442400,-1.500000,0.000000,0.000000,odometry_only,0,2.5e-07,0,0,0.000,0,0,"
            "frozen_lidar stale_map,depot\n");
  EXPECT_THAT(WrittenAs("a.TUM"),
              testing::StartsWith("# 976052892.442400 no pose yet\n976052892.442400 -1.5"));
}

TEST(TrajectoryWriterTest, AMapsNameStaysOneCellOfText) {
  using testing::EndsWith;
  EXPECT_THAT(WrittenAs("a.csv", "hall, \"east\""), EndsWith(",\"hall, \"\"east\"\"\"\n"));
  EXPECT_THAT(WrittenAs("a.csv", "=1+1"), EndsWith(",'=1+1\n"));
  EXPECT_THAT(WrittenAs("a.csv", "-A1"), EndsWith(",'-A1\n"));
  EXPECT_THAT(WrittenAs("a.csv", "-1"), EndsWith(",-1\n"));
}

TEST(TrajectoryWriterTest, ReportsAFullDisk) {
  EXPECT_THAT(Must(TrajectoryWriter::Create("/dev/full")).Flush(),
              test::FailsWith(absl::StatusCode::kDataLoss, "No space left"));
}

}  // namespace
}  // namespace fleetloc::replay
