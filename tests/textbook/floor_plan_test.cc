#include "core/map/floor_plan.h"

#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "core/base/random.h"
#include "core/map/rasterize.h"

namespace fleetloc {
namespace {

// A slanted room with triangles that overlap each other and the boundary.
FloorPlan ClutteredPlan(Random& random) {
  FloorPlan plan{.boundary = {{-10.3, -8.1}, {9.7, -9.2}, {11.1, 8.4}, {0.2, 5.3}, {-9.4, 9.9}}};
  for (int i = 0; i < 40; ++i) {
    const Pose at{random.Uniform(-12, 12), random.Uniform(-12, 12), random.Uniform(0, 6)};
    plan.blocks.push_back({at * Point{0, 0}, at * Point{2, 0}, at * Point{1, 1.5}});
  }
  return plan;
}

TEST(FloorPlanTest, CastsToTheNearestWall) {
  const FloorPlan plan{Rectangle({0, 0}, {5, 4}), {Rectangle({3, 1}, {4, 2})}};
  EXPECT_DOUBLE_EQ(CastRay(plan, {1, 1.5, 0}, 9), 2);
  EXPECT_DOUBLE_EQ(CastRay(plan, {1, 3, 0}, 9), 4);
  EXPECT_DOUBLE_EQ(CastRay(plan, {1, 3, 0}, 2.5), 2.5);
  // Straight into a corner, and along a block's side.
  EXPECT_NEAR(CastRay(plan, {1, 1, -0.75 * std::numbers::pi}, 9), std::numbers::sqrt2, 1e-12);
  EXPECT_DOUBLE_EQ(CastRay(plan, {1, 1, 0}, 9), 2);
}

TEST(FloorPlanTest, RaysEndWhereFreeSpaceEndsWithOrWithoutTheIndex) {
  Random random(1);
  const FloorPlan plan = ClutteredPlan(random);
  const IndexedFloorPlan indexed(plan);
  for (int i = 0; i < 2000; ++i) {
    const Pose start{random.Uniform(-12, 12), random.Uniform(-12, 12), random.Uniform(-4, 4)};
    const double range_m = CastRay(plan, start, 50);
    ASSERT_EQ(indexed.CastRay(start, 50), range_m);
    ASSERT_EQ(indexed.IsFree(start.position()), IsFree(plan, start.position()));
    if (!IsFree(plan, start.position())) continue;
    ASSERT_TRUE(IsFree(plan, start * Point{range_m * random.Uniform(), 0}));
    ASSERT_FALSE(IsFree(plan, start * Point{range_m + 1e-7, 0}));
  }
}

TEST(FloorPlanTest, TheRasterIsFreeInsideAndOccupiedWhereverARayEnds) {
  Random random(2);
  const FloorPlan plan = ClutteredPlan(random);
  const OccupancyGrid grid = Rasterize(plan, 0.1);
  int rays = 0;
  int ends_on_walls = 0;
  for (int i = 0; i < 4000; ++i) {
    const int column = static_cast<int>(random.Uniform(0, grid.layout.width));
    const int row = static_cast<int>(random.Uniform(0, grid.layout.height));
    const Point centre = grid.layout.CellCentre(column, row);
    const Cell cell = grid.At(column, row);
    if (cell != Cell::kOccupied) {
      ASSERT_EQ(cell == Cell::kFree, IsFree(plan, centre));
    }
    if (cell != Cell::kFree) continue;
    const Pose start{centre.x_m, centre.y_m, random.Uniform(-4, 4)};
    const Cell end = grid.At(start * Point{CastRay(plan, start, 50), 0});
    ASSERT_NE(end, Cell::kFree);
    ++rays;
    ends_on_walls += end == Cell::kOccupied;
  }
  // The others end deep in cracks that are narrower than a cell.
  EXPECT_GT(ends_on_walls, 0.99 * rays);
}

TEST(FloorPlanTest, AWallOnAMultipleOfTheResolutionIsOneLineOfCellCentres) {
  const OccupancyGrid grid = Rasterize({Rectangle({0, 0}, {5, 4})}, 0.1);
  EXPECT_EQ(std::ranges::count(grid.cells, Cell::kOccupied), 2 * (50 + 40));
  EXPECT_EQ(std::ranges::count(grid.cells, Cell::kFree), 49 * 39);
  EXPECT_EQ(grid.At({4.96, 2}), Cell::kOccupied);
  EXPECT_EQ(grid.At({5.04, 2}), Cell::kOccupied);
}

}  // namespace
}  // namespace fleetloc
