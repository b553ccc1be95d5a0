#include <map>

#include "core/map/distance_field.h"
#include "core/map/free_space.h"
#include "core/map/obstacles.h"
#include "core/map/ray_casting.h"
#include "tests/core/every_target.h"
#include "tests/core/oracles.h"

namespace fleetloc {
namespace {

FLEETLOC_ON_EVERY_TARGET(MapKernelTest);

TEST_P(MapKernelTest, DistancesAreExactUpToTheCap) {
  constexpr int kMargin = DistanceField::kMarginCells;
  constexpr int kCapSq = DistanceField::kMaxDistanceCells * DistanceField::kMaxDistanceCells;
  // One cell; dense; wider than the cap; taller than a band of rows.
  for (const auto& [width, height, share] :
       {std::tuple{1, 1, 1.0}, {37, 23, 0.1}, {450, 9, 0.0}, {5, 700, 0.001}}) {
    const OccupancyGrid grid = RandomGrid(random_, width, height, share);
    const DistanceField field(grid);
    for (int i = 0; i < 400; ++i) {
      const int column = static_cast<int>(random_.Bits() % (width + 10)) - 5;
      const int row = static_cast<int>(random_.Bits() % (height + 10)) - 5;
      const uint16_t entry = field.EntryAt(column + kMargin, row + kMargin);
      ASSERT_EQ(DistanceField::SquaredCells(entry),
                std::min(SquaredCellsToObstacle(grid, column, row), kCapSq));
      ASSERT_EQ(DistanceField::IsFree(entry), grid.At(column, row) == Cell::kFree);
      ASSERT_EQ(DistanceField::IsUnknown(entry), grid.At(column, row) == Cell::kUnknown);
    }
  }
}

TEST_P(MapKernelTest, RaysStopWhereTheyEnterTheFirstOccupiedCell) {
  for (const double share : {0.0, 0.003, 0.05}) {
    const OccupancyGrid grid = RandomGrid(random_, 70, 50, share);
    const DistanceField field(grid);
    for (int i = 0; i < 200; ++i) {
      // Some start off the map, and some run along a row or a column.
      Pose start = RandomPoseOn(random_, grid.layout) * Pose{i % 5 == 0 ? -3.0 : 0.0, 0, 0};
      if (i % 7 == 0)
        start.yaw_rad = grid.layout.map_from_grid.yaw_rad + i * std::numbers::pi / 2 + 1e-9;
      ASSERT_NEAR(CastRay(field, start, 6), RangeToObstacle(grid, start, 6), 2e-3) << i;
    }
  }
}

TEST_P(MapKernelTest, RaysOnAFloorPlanStopAtTheWallThatTryingThemAllFinds) {
  // As far out as UTM coordinates are.
  const Point origin{500'000, 5'000'000};
  const auto near = [&](double reach_m) {
    return Pose{origin.x_m + random_.Uniform(-reach_m, reach_m),
                origin.y_m + random_.Uniform(-reach_m, reach_m), random_.Uniform(-4, 4)};
  };
  FloorPlan plan{Rectangle({origin.x_m - 12, origin.y_m - 12}, {origin.x_m + 12, origin.y_m + 12})};
  for (int i = 0; i < 60; ++i) {
    const Pose at = near(12);
    plan.blocks.push_back({at * Point{0, 0}, at * Point{2, 0}, at * Point{1, 1.5}});
  }
  RayBatch rays{.size = 250};
  std::vector<double> expected_m;
  for (size_t i = 0; i < rays.size; ++i) {
    Pose start = near(14);
    if (i % 7 == 0) start.yaw_rad = i * std::numbers::pi / 2;
    rays.x[i] = start.x_m - origin.x_m;
    rays.y[i] = start.y_m - origin.y_m;
    rays.cos[i] = std::cos(start.yaw_rad);
    rays.sin[i] = std::sin(start.yaw_rad);
    rays.length[i] = 9;
    expected_m.push_back(CastRay(plan, start, 9));
  }
  CastRays(IndexedFloorPlan(plan), origin, rays);
  for (size_t i = 0; i < rays.size; ++i) ASSERT_NEAR(rays.length[i], expected_m[i], 1e-4) << i;
}

TEST_P(MapKernelTest, NoRaySlipsThroughACornerOfAFloorPlan) {
  const IndexedFloorPlan plan({Rectangle({-3.3, -2.7}, {4.1, 5.9})});
  RayBatch rays{.size = RayBatch::kCapacity};
  for (size_t i = 0; i < rays.size; ++i) {
    rays.x[i] = random_.Uniform(-2, 2);
    rays.y[i] = random_.Uniform(-2, 2);
    const double yaw_rad = std::atan2(5.9 - rays.y[i], 4.1 - rays.x[i]);
    rays.cos[i] = std::cos(yaw_rad);
    rays.sin[i] = std::sin(yaw_rad);
    rays.length[i] = 50;
  }
  CastRays(plan, {}, rays);
  for (size_t i = 0; i < rays.size; ++i) {
    ASSERT_NEAR(rays.length[i], std::hypot(4.1 - rays.x[i], 5.9 - rays.y[i]), 1e-4) << i;
  }
}

TEST(OccupancyGridTest, OriginIsTheOuterCornerAndTurnsTheGrid) {
  OccupancyGrid grid{{2, 1, 0.5, {10, 20, std::numbers::pi / 2}}, {Cell::kFree, Cell::kOccupied}};
  EXPECT_LT(Distance(grid.layout.CellCentre(1, 0), {9.75, 20.75}), 1e-12);
  EXPECT_EQ(grid.At(Point{9.99, 20.49}), Cell::kFree);
  EXPECT_EQ(grid.At(Point{9.99, 20.51}), Cell::kOccupied);
  EXPECT_EQ(grid.At(Point{10.01, 20.51}), Cell::kUnknown);
  EXPECT_EQ(grid.At(Point{1e300, 0}), Cell::kUnknown);
}

TEST(FreeSpaceTest, DrawsEveryFreeCellEquallyOftenAndNoOther) {
  Random random(1);
  const OccupancyGrid grid = RandomGrid(random, 6, 5, 0.3);
  const FreeSpace free_space(grid);
  const int free_cells = std::ranges::count(grid.cells, Cell::kFree);
  std::map<std::pair<int, int>, int> counts;
  for (int i = 0; i < 1000 * free_cells; ++i) {
    const Pose pose = free_space.Sample(random);
    ASSERT_EQ(grid.At(pose.position()), Cell::kFree);
    const Pose in_grid = Between(grid.layout.map_from_grid, pose);
    ++counts[{in_grid.x_m / 0.05, in_grid.y_m / 0.05}];
  }
  EXPECT_EQ(counts.size(), free_cells);
  for (const auto& [cell, count] : counts) EXPECT_NEAR(count, 1000, 130);
}

TEST(ObstaclesTest, SpecksAreSmallAndOnlyThickBlocksAreHollowed) {
  OccupancyGrid grid{{40, 40, 0.05, {}}, std::vector(1600, Cell::kFree)};
  const auto fill = [&](int column, int row, int width, int height) {
    for (int j = row; j < row + height; ++j)
      std::fill_n(&grid.cells[grid.layout.Index(column, j)], width, Cell::kOccupied);
  };
  fill(0, 0, 40, 4);
  fill(5, 10, 2, 3);
  EXPECT_EQ(FindSmallObstacles(grid, 0.5).size(), 6);
  EXPECT_FALSE(Hollowed(grid, /*drawn=*/false).has_value());
  EXPECT_EQ(std::ranges::count(Hollowed(grid, /*drawn=*/true).value().cells, Cell::kUnknown),
            38 * 2);

  fill(15, 15, 20, 20);
  EXPECT_EQ(FindSmallObstacles(grid, 0.5).size(), 6);
  EXPECT_EQ(std::ranges::count(Hollowed(grid, /*drawn=*/false).value().cells, Cell::kUnknown),
            18 * 18);

  EXPECT_TRUE(IsDrawn(grid));
  for (const int column : {7, 19, 30}) grid.cells[grid.layout.Index(column, 3)] = Cell::kFree;
  EXPECT_FALSE(IsDrawn(grid));
}

}  // namespace
}  // namespace fleetloc
