#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/base/random.h"
#include "core/filter/particles.h"
#include "core/map/occupancy_grid.h"
#include "hwy/targets.h"

namespace fleetloc {

// Runs each test once for every instruction set that this processor and this build have.
class EveryTarget : public testing::TestWithParam<int64_t> {
 protected:
  void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  Random random_{1};
};

#define FLEETLOC_ON_EVERY_TARGET(Suite)                                                       \
  class Suite /* NOLINT(bugprone-macro-parentheses) */ : public EveryTarget {};               \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()), \
                           [](const auto& target) { return hwy::TargetName(target.param); })

// Turned and shifted, with scattered obstacles, a few walls and some unknown cells.
inline OccupancyGrid RandomGrid(Random& random, int width, int height, double occupied_share) {
  OccupancyGrid grid{
      {width, height, 0.05, {random.Uniform(-5, 5), random.Uniform(-5, 5), random.Uniform(-3, 3)}},
      {}};
  grid.cells.resize(grid.layout.cell_count());
  for (Cell& cell : grid.cells) {
    const double draw = random.Uniform();
    cell = draw < occupied_share ? Cell::kOccupied : draw > 0.95 ? Cell::kUnknown : Cell::kFree;
  }
  const int wall_row = random.Bits() % height;
  for (int column = 0; column < width / 2; ++column)
    grid.cells[grid.layout.Index(column, wall_row)] = Cell::kOccupied;
  return grid;
}

inline Pose RandomPoseOn(Random& random, const GridLayout& layout) {
  return layout.map_from_grid * Pose{random.Uniform(0, layout.width * layout.resolution_m),
                                     random.Uniform(0, layout.height * layout.resolution_m),
                                     random.Uniform(-4, 4)};
}

inline Particles RandomParticlesOn(Random& random, const GridLayout& layout, size_t count) {
  Particles particles;
  particles.origin = layout.map_from_grid.position();
  particles.Resize(count);
  for (size_t i = 0; i < count; ++i) particles.Set(i, RandomPoseOn(random, layout));
  return particles;
}

}  // namespace fleetloc
