// Holds the bounds that a server charges by against what the allocator is really asked for.

#include "core/localizer/footprint.h"

#include <malloc.h>

#include <cstdlib>
#include <new>

#include "absl/strings/str_split.h"
#include "core/options/options.h"
#include "tests/localizer/trial.h"

namespace {

int64_t held_bytes = 0;
int64_t peak_bytes = 0;

}  // namespace

void* operator new(size_t size, const std::nothrow_t& /*tag*/) noexcept {
  void* block = std::malloc(size);
  held_bytes += malloc_usable_size(block);
  peak_bytes = std::max(peak_bytes, held_bytes);
  return block;
}
void* operator new(size_t size) { return operator new(size, std::nothrow); }
void* operator new[](size_t size) { return operator new(size); }
[[gnu::noinline]] void operator delete(void* block) noexcept {
  held_bytes -= malloc_usable_size(block);
  std::free(block);
}
void operator delete(void* block, size_t /*size*/) noexcept { operator delete(block); }
void operator delete[](void* block) noexcept { operator delete(block); }
void operator delete[](void* block, size_t /*size*/) noexcept { operator delete(block); }

namespace fleetloc {
namespace {

struct Case {
  const char* options;
  int beams = 720;
  bool has_pose = false;
  size_t floors = 1;
};

void PrintTo(const Case& each, std::ostream* out) {
  *out << each.beams << " beams " << (each.has_pose ? "from a pose " : "") << each.options;
  if (each.floors > 1) *out << " on " << each.floors << " floors";
}

class FootprintTest : public testing::TestWithParam<Case> {};

INSTANTIATE_TEST_SUITE_P(
    , FootprintTest,
    testing::Values(
        Case{""}, Case{"", 4096, true}, Case{"", 65'536},
        Case{"recovery.max_hypotheses=256 particles.min_count=30000"},
        Case{"recovery.max_hypotheses=256 particles.min_count=30000 refinement.enabled=false"},
        Case{"particles.max_count=60000 refinement.enabled=false resampling.method=never"},
        Case{"particles.max_count=60000 recovery.method=augmented resampling.method=multinomial"},
        Case{"particles.min_count=60000 recovery.method=fixed resampling.method=multinomial"},
        Case{"particles.max_count=60000", 720, true}, Case{"recovery.search_budget=300000", 8},
        Case{"", 720, false, 12}, Case{"", 720, true, 40},
        Case{"recovery.max_hypotheses=2 recovery.search_budget=100", 720, false, 12},
        Case{"particles.max_count=60000 recovery.method=augmented", 720, false, 12},
        Case{"particles.max_count=60000 recovery.method=augmented", 720, true, 12}));

TEST_P(FootprintTest, BoundsWhatALocalizerHolds) {
  v1::Options options;
  for (const auto setting : absl::StrSplit(GetParam().options, ' ', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> part = absl::StrSplit(setting, '=');
    ASSERT_EQ(SetOption(part.first, part.second, options), absl::OkStatus());
  }
  const Footprint bound = Footprint::Of(options, GetParam().floors);
  const int64_t lasting_bytes =
      bound.lasting_bytes +
      std::max<int64_t>(GetParam().beams - Footprint::kUsualBeams, 0) * Footprint::kBytesPerBeam;
  const MapPointer map = MapOf(sim::Warehouse());
  sim::Robot robot(sim::Warehouse(), {.lidars = {{.beams = GetParam().beams}}},
                   sim::WarehouseMidAisle(1), /*seed=*/1);
  robot.Observe();
  const Prior prior = GetParam().has_pose ? Prior(GaussianPose{robot.pose()}) : Anywhere{};

  const int64_t before = peak_bytes = held_bytes;
  Localizer localizer =
      Localizer::Create(std::vector(GetParam().floors, map), options, /*seed=*/1, prior).value();
  EXPECT_LE(localizer.Save().bytes.size(), bound.saved_bytes);
  EXPECT_LE(peak_bytes - before, bound.starting_bytes);
  for (int scan = 0; scan < 20; ++scan) {
    robot.FollowTour(0.3);
    ASSERT_EQ(localizer.Update(robot.Observe()), absl::OkStatus());
    ASSERT_LE(localizer.belief().particles.size(), bound.particles);
    ASSERT_LE(localizer.Save().bytes.size(), bound.saved_bytes);
    ASSERT_LE(held_bytes - before, lasting_bytes) << scan;
    ASSERT_LE(peak_bytes - before, lasting_bytes + bound.working_bytes) << scan;
  }
}

TEST(MapFootprintTest, IsKnownBeforehandAndReportedAfterwards) {
  sim::World field = sim::BeaconField();
  for (uint32_t id = 0; id < 20'000; ++id) field.landmarks.push_back({id, {0.001 * id, 0}});
  for (const MapLayers& layers :
       {sim::GridMapOf(sim::Warehouse(), 0.01), sim::GridMapOf(sim::Office(), 0.1, 0.1),
        sim::ExactMapOf(sim::Warehouse()), sim::ExactMapOf(field)}) {
    const int64_t before = peak_bytes = held_bytes;
    const MapPointer map = PreparedMap::Create(layers).value();
    EXPECT_LE(peak_bytes - before, PreparedMap::PeakBytes(layers).value());
    EXPECT_NEAR(map->MemoryBytes(), held_bytes - before, 0.1 * map->MemoryBytes());
  }
}

TEST(MapFootprintTest, AScanTableIsSharedAndEndsWithItsLastLocalizer) {
  const MapPointer map = MapOf(sim::Warehouse());
  v1::Options options;
  EXPECT_FALSE(ScanTable::For(options, *map));
  options.mutable_scan()->set_sigma_hit_m(0.3);
  const double table_bytes = ScanTable::For(options, *map).value().bytes;
  const int64_t before = held_bytes;
  {
    const auto first = Localizer::Create(map, options, 1, Anywhere{});
    const auto second = Localizer::Create(map, options, 2, Anywhere{});
    EXPECT_NEAR(held_bytes - before, table_bytes, 0.1 * table_bytes);
  }
  EXPECT_LT(held_bytes - before, 1000);
}

}  // namespace
}  // namespace fleetloc
