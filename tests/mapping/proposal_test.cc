#include "core/mapping/proposal.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "core/map/movability.h"
#include "core/mapping/remap.h"
#include "core/mapping/witness.h"
#include "tests/localizer/trial.h"

namespace fleetloc {
namespace {

// A hall of 30 m by 12 m with a recess, and a tour along its middle and back.
sim::World Hall(std::vector<Polygon> goods) {
  const Polygon walls = {{0.01, 0.02},  {30.03, 0.02}, {30.03, 12.01},
                         {3.02, 12.01}, {3.02, 10.03}, {0.01, 10.03}};
  return {.building = FloorPlan{walls},
          .racks = std::move(goods),
          .bounds = BoundingBox(walls),
          .tour = {{2, 6}, {28, 6}}};
}

Polygon PalletAt(const Point& centre) {
  return Rectangle({centre.x_m - 0.4, centre.y_m - 0.6}, {centre.x_m + 0.4, centre.y_m + 0.6});
}

constexpr Point kKept{9, 8.5};
constexpr Point kTaken{12, 3.5};
constexpr Point kBrought{20, 8.5};

// The middle of the side that faces the tour.
Point FrontOf(const Point& pallet) {
  return {pallet.x_m, pallet.y_m + (pallet.y_m < 6 ? 0.6 : -0.6)};
}

bool HasWallAt(const OccupancyGrid& grid, const Point& place) {
  for (int i = 0; i < 25; ++i) {
    if (IsWall(
            grid.At({place.x_m + 0.025 * (i % 5 - 2), place.y_m + 0.025 * (i - i % 5 - 10) / 5})))
      return true;
  }
  return false;
}

uint8_t MovabilityAt(const Proposal& proposal, const Point& place) {
  const GridLayout& layout = proposal.grid.layout;
  const Point in_grid = Inverse(layout.map_from_grid) * place;
  return proposal.movability.at(
      layout.Index(in_grid.x_m / layout.resolution_m, in_grid.y_m / layout.resolution_m));
}

class ProposalTest : public testing::Test {
 protected:
  void Drive(const sim::World& world, const std::string& robot, Trial::Setup setup = {},
             double crowd_share = 0) {
    Trial trial(world, PreparedMap::Create(map_).value(), PoseOnTour(world, 0), ++drives_,
                std::move(setup));
    trial.robot.SetCrowd(crowd_share);
    Witness witness;
    const auto add = [&](const std::optional<Pass>& pass) {
      if (!pass) return;
      ASSERT_LE(pass->MemoryBytes(), Witness::kMaxBytes);
      fan_count_ += pass->fans.size();
      const Testimony testimony(*pass, Lattice(map_.grid->layout), robot);
      for (const BlockKey& key : testimony.Blocks()) evidence_[key].Add(key, testimony, map_);
    };
    trial.Tour(26, [&] { add(witness.Observe(trial.localizer)); });
    add(witness.Finish());
  }

  void DriveTwoRobots(const sim::World& world, double crowd_share = 0) {
    for (const char* robot : {"a", "b"}) Drive(world, robot, {}, crowd_share);
  }

  Proposal Proposed(const ProposalRules& rules = {}) const {
    return Propose(map_, evidence_, rules).value();
  }

  void Publish(Proposal proposal) {
    map_.grid = std::move(proposal.grid);
    map_.movability = std::move(proposal.movability);
    for (auto& [key, block] : evidence_) block.Prune(key, map_);
  }

  size_t TileCount() const {
    size_t count = 0;
    for (const auto& [key, block] : evidence_) count += block.tiles().size();
    return count;
  }

  const sim::World mapped_ = Hall({PalletAt(kKept), PalletAt(kTaken)});
  const sim::World changed_ = Hall({PalletAt(kKept), PalletAt(kBrought)});
  MapLayers map_ = sim::GridMapOf(mapped_, 0.05, 0.07);
  MapEvidence evidence_;
  uint64_t drives_ = 0;
  size_t fan_count_ = 0;
};

TEST_F(ProposalTest, ShowsWhatWasTakenAndBroughtAndLeavesTheBuildingAlone) {
  DriveTwoRobots(changed_);
  const Proposal proposal = Proposed();
  EXPECT_FALSE(HasWallAt(proposal.grid, FrontOf(kTaken)));
  EXPECT_EQ(proposal.grid.At(kTaken), Cell::kFree);
  EXPECT_TRUE(HasWallAt(proposal.grid, FrontOf(kBrought)));
  EXPECT_TRUE(HasWallAt(proposal.grid, FrontOf(kKept)));
  EXPECT_EQ(MovabilityAt(proposal, FrontOf(kBrought)), kChangedOnce);
  EXPECT_EQ(MovabilityAt(proposal, {12, 0.02}), 0);

  const GridLayout& layout = map_.grid->layout;
  ASSERT_EQ(proposal.grid.layout.map_from_grid, layout.map_from_grid);
  for (size_t i = 0; i < layout.cell_count(); ++i) {
    if (proposal.grid.cells[i] == map_.grid->cells[i]) continue;
    const Point centre = layout.CellCentre(i % layout.width, i / layout.width);
    ASSERT_LT(std::min(Distance(centre, kTaken), Distance(centre, kBrought)), 1);
  }
}

TEST_F(ProposalTest, WorksOnFineAndCoarseCells) {
  for (const double resolution_m : {0.015, 0.025, 0.1}) {
    SCOPED_TRACE(resolution_m);
    map_ = sim::GridMapOf(mapped_, resolution_m, 0.07);
    evidence_ = {};
    DriveTwoRobots(mapped_, 0.2);
    EXPECT_FALSE(Proposed().changed.any());
    DriveTwoRobots(changed_);
    const Proposal proposal = Proposed();
    EXPECT_FALSE(HasWallAt(proposal.grid, FrontOf(kTaken)));
    EXPECT_TRUE(HasWallAt(proposal.grid, FrontOf(kBrought)));
    EXPECT_EQ(MovabilityAt(proposal, {12, 0.02}), 0);
  }
}

TEST_F(ProposalTest, PeopleLeaveNoTraceAndTakeNoMoreMemoryOverTime) {
  DriveTwoRobots(mapped_, 0.3);
  ASSERT_GT(fan_count_, 100);
  EXPECT_FALSE(Proposed().changed.any());
  for (int i = 0; i < 2; ++i) DriveTwoRobots(mapped_, 0.3);
  EXPECT_FALSE(Proposed().changed.any());
  // The hall has 560.
  EXPECT_LT(TileCount(), 30);
}

TEST_F(ProposalTest, OneRobotThatSeesAnotherFloorCannotSpoilIt) {
  for (int i = 0; i < 2; ++i) Drive(changed_, "odd");
  ASSERT_TRUE(Proposed({.quorum = Quorum::kTwoPasses}).changed.any());
  EXPECT_FALSE(Proposed().changed.any());
  Drive(mapped_, "a");
  for (int i = 0; i < 2; ++i) Drive(changed_, "odd");
  EXPECT_FALSE(Proposed().changed.any());
}

TEST_F(ProposalTest, ALidarThatIsTiltedIntoTheFloorDrawsNoWall) {
  std::vector<float> ranges_m;
  const auto meet_the_floor = [&](Observation& observation) {
    Scan& scan = observation.scans.front();
    ranges_m.assign(scan.ranges_m.begin(), scan.ranges_m.end());
    for (size_t i = 0; i < ranges_m.size(); ++i) {
      const double left = std::sin(scan.angle_min_rad + i * scan.angle_increment_rad);
      if (left > 0.5) ranges_m[i] = std::min<float>(ranges_m[i], 1.2 / left);
    }
    scan.ranges_m = ranges_m;
  };
  Drive(mapped_, "tilted", {.tamper = meet_the_floor});
  ASSERT_TRUE(Proposed({.quorum = Quorum::kOnePass}).changed.any());
  Drive(mapped_, "a");
  Drive(mapped_, "tilted", {.tamper = meet_the_floor});
  EXPECT_FALSE(Proposed().changed.any());
}

TEST_F(ProposalTest, ChangesOnlyInsideTheAreasAndNeverInAFixedOne) {
  DriveTwoRobots(changed_);
  const Polygon east[] = {Rectangle({16, 0}, {30, 12})};
  const Proposal partly = Proposed({.areas = east});
  EXPECT_TRUE(HasWallAt(partly.grid, FrontOf(kBrought)));
  EXPECT_TRUE(HasWallAt(partly.grid, FrontOf(kTaken)));

  Publish(partly);
  EXPECT_FALSE(HasWallAt(Proposed().grid, FrontOf(kTaken)));
  map_.fixed_areas = {Rectangle({0, 0}, {16, 12})};
  EXPECT_TRUE(HasWallAt(Proposed().grid, FrontOf(kTaken)));
}

TEST_F(ProposalTest, WhatChangesAgainBecomesWhollyMovable) {
  DriveTwoRobots(changed_);
  Publish(Proposed());
  DriveTwoRobots(mapped_);
  EXPECT_EQ(MovabilityAt(Proposed(), FrontOf(kTaken)), kWhollyMovable);
}

TEST_F(ProposalTest, TheGridGrowsOverNewFloorInTheSameFrame) {
  OccupancyGrid& grid = *map_.grid;
  constexpr int kCut = 120;
  std::erase_if(grid.cells, [&](const Cell& cell) {
    return (&cell - grid.cells.data()) % grid.layout.width < kCut;
  });
  grid.layout.width -= kCut;
  grid.layout.map_from_grid = grid.layout.map_from_grid * Pose{kCut * 0.05, 0, 0};
  sim::World westward = mapped_;
  std::ranges::reverse(westward.tour);
  DriveTwoRobots(westward);

  const Proposal proposal = Proposed();
  ASSERT_FALSE(HasWallAt(grid, {0.01, 5}));
  for (const Point& wall : {Point{0.01, 5}, {2, 0.02}, {30.03, 5}, FrontOf(kKept)})
    EXPECT_TRUE(HasWallAt(proposal.grid, wall));
  EXPECT_EQ(proposal.grid.At({0.12, 5}), Cell::kFree);
  EXPECT_EQ(proposal.changed.appeared + proposal.changed.vanished, 0);
  EXPECT_EQ(Lattice(proposal.grid.layout).Id(), Lattice(grid.layout).Id());
  EXPECT_LE(proposal.grid.cells.size(), MostProposedCells(grid.layout, evidence_));
  EXPECT_TRUE(absl::IsResourceExhausted(
      Propose(map_, evidence_, {.max_cells = grid.cells.size()}).status()));
}

// Two rows of pallets beside the tour, with every fifth pair missing from `missing` on.
sim::World Lanes(double shift_m, int missing = -1) {
  std::vector<Polygon> pallets;
  for (int i = 0; i < 14; ++i) {
    if (missing >= 0 && i % 5 == missing % 5) continue;
    for (const double y_m : {4.0, 8.0})
      pallets.push_back(PalletAt({5.3 + shift_m + 1.45 * i + 0.03 * (i * i % 7), y_m}));
  }
  return Hall(std::move(pallets));
}

double MedianErrorM(const sim::World& world, const MapLayers& map, double range_max_m) {
  Trial trial(world, PreparedMap::Create(map).value(), PoseOnTour(world, 0), 99,
              {.robot = {.lidars = {{.range_max_m = range_max_m}}}});
  std::vector<double> errors_m;
  trial.Tour(26, [&] { errors_m.push_back(trial.error_m()); });
  return Median(errors_m);
}

TEST(MovableAreaTest, GoodsThatHaveCreptDoNotDragThePose) {
  MapLayers map = sim::GridMapOf(Lanes(0), 0.05, 0.07);
  ASSERT_GT(MedianErrorM(Lanes(0.07), map, 30), 0.04);
  map.movable_areas = {Rectangle({4, 2}, {27, 10})};
  EXPECT_LT(MedianErrorM(Lanes(0.07), map, 30), 0.02);
  map.fixed_areas = map.movable_areas;
  EXPECT_GT(MedianErrorM(Lanes(0.07), map, 30), 0.04);
}

TEST(MovableAreaTest, EvidenceIsPlacedByTheBuildingWhereOnlyGoodsHoldThePose) {
  MapLayers map = sim::GridMapOf(Lanes(0), 0.05, 0.07);
  map.movable_areas = {Rectangle({4, 2}, {27, 10})};
  const sim::World world = Lanes(0.1);
  Trial trial(world, PreparedMap::Create(map).value(), PoseOnTour(world, 0), 1);
  Witness witness;
  std::vector<double> of_pose_m;
  std::vector<double> of_evidence_m;
  trial.Tour(16, [&] {
    witness.Observe(trial.localizer);
    const std::optional<Pass> pass = witness.Finish();
    // From here the lidar sees neither end wall.
    if (!pass || trial.robot.pose().x_m < 12) return;
    of_pose_m.push_back(trial.error_m());
    of_evidence_m.push_back(Distance(pass->fans.front().origin, trial.robot.pose().position()));
  });
  ASSERT_GT(Median(of_pose_m), 0.07);
  EXPECT_LT(Median(of_evidence_m), 0.035);
}

TEST(RemapTest, TheFrameStaysWhileTheGoodsCreepHalfAMetre) {
  MapLayers map = sim::GridMapOf(Lanes(0), 0.05, 0.07);
  sim::World world;
  for (int week = 1; week <= 7; ++week) {
    world = Lanes(0.07 * week, week);
    const RecordedDrive drive = [&](ObservationSink sink) {
      sim::Robot robot(world, {}, PoseOnTour(world, 0), week);
      absl::Status status;
      for (; status.ok() && robot.driven_m() < 52; robot.FollowTour(0.15))
        status = sink(robot.Observe());
      return status;
    };
    Proposal proposal =
        Remap(map, {&drive, 1}, {}, GaussianPose{PoseOnTour(world, 0)}).value().proposal;
    map.grid = std::move(proposal.grid);
    map.movability = std::move(proposal.movability);
  }
  EXPECT_LT(MedianErrorM(world, map, 5), 0.03);
}

}  // namespace
}  // namespace fleetloc
