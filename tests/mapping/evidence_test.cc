#include "core/mapping/evidence.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <string_view>

#include "core/mapping/sight_counts.h"

namespace fleetloc {
namespace {

// One pass for each letter, which names the robot. A capital saw an obstacle, and a small one
// floor.
CellEvidence After(std::string_view passes) {
  CellEvidence cell;
  for (const char pass : passes) {
    const bool occupied = std::isupper(pass) != 0;
    cell.Add(Look(occupied ? Look::kFirmVote : -Look::kFirmVote, occupied ? 5 : 0),
             std::tolower(pass));
  }
  return cell;
}

TEST(CellEvidenceTest, NoRobotSettlesOrUnsettlesACellAlone) {
  EXPECT_EQ(After("AAAAAAAA").VerdictBy(Quorum::kTwoRobots), Verdict::kNone);
  EXPECT_EQ(After("AAAbAAAcAAA").VerdictBy(Quorum::kTwoRobots), Verdict::kNone);
  EXPECT_EQ(After("bcAAAAbAAAA").VerdictBy(Quorum::kTwoRobots), Verdict::kFree);
  EXPECT_EQ(After("AB").VerdictBy(Quorum::kTwoRobots), Verdict::kOccupied);
  EXPECT_EQ(After("ABABABABcd").VerdictBy(Quorum::kTwoRobots), Verdict::kFree);
}

TEST(CellEvidenceTest, AGlimpseByAnotherRobotDoesNotLetOneConfirmItself) {
  CellEvidence cell = After("A");
  cell.Add(Look(-1, 0), 'b');
  cell.Add(Look(Look::kFirmVote, 5), 'a');
  EXPECT_EQ(cell.VerdictBy(Quorum::kTwoRobots), Verdict::kNone);
}

TEST(CellEvidenceTest, ALoneRobotHasToComeByTwice) {
  EXPECT_EQ(After("A").VerdictBy(Quorum::kTwoPasses), Verdict::kNone);
  EXPECT_EQ(After("AA").VerdictBy(Quorum::kTwoPasses), Verdict::kOccupied);
  EXPECT_EQ(After("Aa").VerdictBy(Quorum::kTwoPasses), Verdict::kNone);
  EXPECT_EQ(After("AAAAAAAAaaaa").VerdictBy(Quorum::kTwoPasses), Verdict::kFree);
}

TEST(CellEvidenceTest, OneDriveWillDoUnlessAnotherContradictsIt) {
  EXPECT_EQ(After("A").VerdictBy(Quorum::kOnePass), Verdict::kOccupied);
  EXPECT_EQ(After("bA").VerdictBy(Quorum::kOnePass), Verdict::kNone);
}

constexpr double kRoomRadiusM = 3;
constexpr Point kRoomCentre{-1.23, 4.56};

// In a round room, of which the quarter from east to north gives no return.
Pass PassInRoundRoom(bool clockwise, int fan_count) {
  Fan fan{.origin = kRoomCentre, .reach_m = 8};
  for (int degrees = 0; degrees < 360; ++degrees) {
    const double angle_rad = degrees * std::numbers::pi / 180;
    const double length = degrees < 90 ? 0 : kRoomRadiusM / Fan::End::kUnitM;
    fan.ends.push_back({static_cast<int16_t>(length * std::cos(angle_rad)),
                        static_cast<int16_t>(length * std::sin(angle_rad))});
  }
  if (clockwise) std::ranges::reverse(fan.ends);
  return {.fans = std::vector(fan_count, fan)};
}

TEST(SightCountsTest, AgreeWithPlainGeometryOnATurnedGrid) {
  const GridLayout layout{10, 10, 0.05, {100.013, -7.5, 0.6}};
  const Lattice lattice(layout);
  for (const bool clockwise : {false, true}) {
    const SightCounts counts(PassInRoundRoom(clockwise, 2), lattice);
    int hits = 0;
    for (int i = 0; i < counts.width * counts.height; ++i) {
      const Point centre =
          layout.CellCentre(counts.corner.column + i % counts.width - lattice.first().column,
                            counts.corner.row + i / counts.width - lattice.first().row);
      const double range_m = Distance(centre, kRoomCentre);
      const double into_gap_m =
          std::min(centre.x_m - kRoomCentre.x_m, centre.y_m - kRoomCentre.y_m);
      if (counts.hits[i] > 0) {
        ASSERT_NEAR(range_m, kRoomRadiusM, 0.04);
      }
      if (range_m > kRoomRadiusM - 0.07 || into_gap_m > 0.01) {
        ASSERT_EQ(counts.through[i], 0);
      } else if (range_m < kRoomRadiusM - 0.08 && into_gap_m < -0.06) {
        ASSERT_EQ(counts.through[i], 2);
      }
      hits += counts.hits[i];
    }
    EXPECT_THAT(hits, testing::AllOf(testing::Gt(2 * 240), testing::Le(2 * 270)));
  }
}

TEST(LatticeTest, IsTheSameOnceAGridHasGrown) {
  for (const Pose& origin : {Pose{-12.35, 0, 0}, Pose{500'000.025, 4'100'000.125, 0.3}}) {
    const GridLayout layout{10, 10, 0.05, origin};
    const Lattice lattice(layout);
    for (int cells = 1; cells < 300; ++cells) {
      const Lattice grown({400, 400, 0.05, origin * Pose{-0.05 * cells, -0.15 * cells, 0}});
      ASSERT_EQ(grown.Id(), lattice.Id());
      ASSERT_LT(Distance(grown.InCells(origin.position()), lattice.InCells(origin.position())),
                1e-3);
    }
    EXPECT_NE(Lattice({10, 10, 0.05, origin * Pose{0.02, 0, 0}}).Id(), lattice.Id());
    EXPECT_NE(Lattice({10, 10, 0.1, origin}).Id(), lattice.Id());
  }
}

TEST(EvidenceBlockTest, ComesBackFromItsBytesAndRefusesDamagedOnes) {
  const MapLayers map{.grid = OccupancyGrid{{1, 1, 0.05}, {Cell::kFree}}};
  const Lattice lattice(map.grid->layout);
  const BlockKey key{.row = 0, .column = -1};
  EvidenceBlock block;
  for (const char* robot : {"a", "b"}) {
    ASSERT_TRUE(block.Add(key, Testimony(PassInRoundRoom(false, 4), lattice, robot), map));
  }
  const std::string bytes = block.Serialize();
  EXPECT_TRUE(EvidenceBlock::Parse(bytes).value().tiles() == block.tiles());
  EXPECT_FALSE(EvidenceBlock::Parse("").ok());
  EXPECT_FALSE(EvidenceBlock::Parse(bytes.substr(0, bytes.size() - 1)).ok());
  for (const size_t damaged : {size_t{0}, size_t{1}, bytes.size() - 1}) {
    EXPECT_FALSE(EvidenceBlock::Parse(std::string(bytes).replace(damaged, 1, "\xFF")).ok());
  }
}

}  // namespace
}  // namespace fleetloc
