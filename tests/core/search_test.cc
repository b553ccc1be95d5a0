#include <cmath>
#include <numbers>

#include "core/map/floor_plan.h"
#include "core/map/rasterize.h"
#include "core/registration/map_alignment.h"
#include "core/search/box_costs.h"
#include "core/search/places.h"
#include "tests/core/every_target.h"

namespace fleetloc {
namespace {

FLEETLOC_ON_EVERY_TARGET(SearchKernelTest);

// An exact scan of a floor plan, and that plan's tables.
struct Scene {
  Scene(const FloorPlan& plan, const Pose& pose) : walls(Rasterize(plan, 0.05)), grid(walls) {
    constexpr double kStepRad = std::numbers::pi / 90;
    std::vector<float> ranges_m(180);
    for (size_t i = 0; i < ranges_m.size(); ++i)
      ranges_m[i] = CastRay(plan, pose * Pose{0, 0, i * kStepRad}, 10);
    const Scan scan{{}, 0, kStepRad, 0, 0, 10, ranges_m};
    BeamSet beams;
    beams.Assign({&scan, 1}, {}, {0, 100});
    view.Assign(beams, {{{ranges_m.size()}}}, {.max_samples = kMaxSearchPoints});
  }

  // The places that are at least a tenth as likely as the best. The map may be stale, so the others
  // stay possible.
  std::vector<Place> Search(const std::optional<Region>& region = {}) const {
    std::vector<Place> places = FindPlaces(walls, grid, {view, region, /*budget=*/20000});
    const double least = places.empty() ? 0 : std::max(0.0, places[0].fit.evidence - std::log(10));
    std::erase_if(places, [&](const Place& place) { return place.fit.evidence <= least; });
    return places;
  }

  GaussianPose Align(const GaussianPose& prior) const {
    return MapAligner().Align(walls, view.patches(), prior, prior.mean).pose;
  }

  DistanceField walls;
  SearchGrid grid;
  View view;
};

TEST_P(SearchKernelTest, CostsAreClampedSumsOverThePoints) {
  std::vector<uint8_t> table(4096);
  for (uint8_t& distance : table) distance = random_.Bits() % 14;
  ScanOffsets scan{.size = 53};
  for (size_t i = 0; i < scan.size; ++i) {
    scan.offsets[i] = static_cast<int>(random_.Bits() % 2000) - 1000;
    scan.slacks[i] = random_.Bits() % 8;
  }
  SearchGrid::Strip strip;
  strip.start_costs[7] = 255;
  int32_t cells[32];
  for (int i = 0; i < 32; ++i) cells[i] = 2000 + i;
  uint8_t strip_costs[32];
  int32_t cell_costs[64];
  constexpr int kMaxCost = 150;
  const uint32_t kept = ScoreStrip(&table[2000], strip, scan, kMaxCost, strip_costs);
  ScoreCellPairs(table.data(), cells, 32, /*gap=*/2, scan, 1000, cell_costs);

  ASSERT_NE(kept, 0);
  for (int i = 0; i < 32; ++i) {
    int expected = 0;
    for (size_t k = 0; k < scan.size; ++k) {
      expected += std::clamp(table[cells[i] + scan.offsets[k]] - scan.slacks[k], 0, kMaxPointCost);
    }
    EXPECT_EQ(cell_costs[2 * i], expected);
    if (i >= 2) {
      EXPECT_EQ(cell_costs[2 * (i - 2) + 1], expected);
    }
    EXPECT_EQ(kept >> i & 1, expected <= kMaxCost && i != 7);
    EXPECT_TRUE((kept >> i & 1) == 0 || strip_costs[i] == expected);
  }
}

TEST_P(SearchKernelTest, ReturnsEverySymmetricPoseAndNoOther) {
  const Pose truth{1.3, 0.4, 0.7};
  const Scene scene({Rectangle({-3, -3}, {3, 3})}, truth);
  const std::vector<Place> places = scene.Search();
  ASSERT_EQ(places.size(), 4);
  for (int quarter = 0; quarter < 4; ++quarter) {
    const Pose twin = Pose{0, 0, quarter * std::numbers::pi / 2} * truth;
    EXPECT_TRUE(std::ranges::any_of(places, [&](const Place& place) {
      return Within(place.map_from_base.mean, twin, 0.005, 0.002);
    }));
  }
  EXPECT_EQ(scene.Search(Region{{0, 0}, {3, 3}}).size(), 1);
  EXPECT_EQ(scene.Search(Region{{-3, -3}, {3, 3}, 0.6, 0.3}).size(), 1);
  EXPECT_EQ(scene.Search(Region{{2.2, 2.2}, {3, 3}}).size(), 0);
}

TEST_P(SearchKernelTest, AlignmentIsFinerThanACellAndLeavesAFreeDirectionAlone) {
  const Pose truth{0.512, 0.237, 0.3};
  const GaussianPose prior{Shifted(truth, {0.08, -0.06, 0.03}), Covariance::FromSigmas(0.1, 0.05)};
  const Scene room({Rectangle({-3, -2}, {4, 2.5})}, truth);
  EXPECT_TRUE(Within(room.Align(prior).mean, truth, 0.002, 0.001));

  const Scene corridor({Rectangle({-30, -1}, {30, 1})}, truth);
  const auto [mean, covariance] = corridor.Align(prior);
  EXPECT_TRUE(Within(mean, {prior.mean.x_m, truth.y_m, truth.yaw_rad}, 0.002, 0.001));
  EXPECT_NEAR(covariance.xx, 0.01, 1e-4);
  EXPECT_LT(covariance.yy, 1e-4);
}

TEST(SearchTest, APlaceThatFitsOnlyThroughAWallIsRuledOut) {
  // Two rooms with the same outline. The second has a partition, which the scan does not show.
  const FloorPlan plan{Rectangle({0, 0}, {12.2, 4}),
                       {Rectangle({6, 0}, {6.2, 4}), Rectangle({9, 0}, {9.1, 4})}};
  const std::vector<Place> places = Scene(plan, {1.5, 1.2, 0.2}).Search();
  ASSERT_EQ(places.size(), 2);
  for (const Place& place : places) EXPECT_LT(place.map_from_base.mean.x_m, 6);
}

}  // namespace
}  // namespace fleetloc
