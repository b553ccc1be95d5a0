#include <cmath>
#include <thread>

#include "tests/localizer/trial.h"

namespace fleetloc {
namespace {

using testing::HasSubstr;

// Runs every task on a thread of its own, last first.
class ScatteringExecutor final : public Executor {
 public:
  void ParallelFor(int count, absl::FunctionRef<void(int)> task) const override {
    std::vector<std::jthread> threads;
    for (int index = count - 1; index >= 0; --index) threads.emplace_back(task, index);
  }
};

void ExpectSameEstimate(const Estimate& a, const Estimate& b) {
  ASSERT_EQ(a.map_from_base, b.map_from_base);
  ASSERT_EQ(a.covariance, b.covariance);
  ASSERT_EQ(a.state, b.state);
  ASSERT_EQ(a.map_fit, b.map_fit);
  ASSERT_EQ(a.jump_count, b.jump_count);
  ASSERT_EQ(a.diagnostics.log_evidence, b.diagnostics.log_evidence);
}

v1::Options TextbookOptions() {
  v1::Options options;
  options.mutable_refinement()->set_enabled(false);
  options.mutable_recovery()->set_method(v1::RecoveryOptions::METHOD_AUGMENTED);
  return options;
}

TEST(ReproductionTest, ThreadsDoNotChangeTheResult) {
  const sim::World world = sim::Office();
  v1::Options options = TextbookOptions();
  options.mutable_particles()->set_min_count(6000);
  const ScatteringExecutor threads;
  const MapPointer map = PreparedMap::Create(sim::GridMapOf(world, 0.02), threads).value();
  Localizer threaded = Localizer::Create(map, options, 5, Anywhere{}, threads).value();
  Trial trial(world, PreparedMap::Create(sim::GridMapOf(world, 0.02)).value(),
              sim::PoseOnTour(world, 0), 5,
              {.prior = Anywhere{}, .options = options, .tamper = [&](Observation& o) {
                 ASSERT_TRUE(threaded.Update(o).ok());
               }});
  trial.Tour(4, [&] { ExpectSameEstimate(trial.estimate(), threaded.estimate()); });
}

TEST(ReproductionTest, SavedStateGoesOnExactlyFromAnyMoment) {
  const sim::World world = sim::Warehouse();
  const MapPointer map = MapOf(world);
  for (const v1::Options& options : {v1::Options(), TextbookOptions()}) {
    Trial trial(world, map, sim::WarehouseMidAisle(1), 3,
                {.prior = Anywhere{}, .options = options});
    for (int round = 0; round < 14; ++round) {
      SCOPED_TRACE(round);
      Localizer restored =
          Localizer::Create(map, options, /*seed=*/99, trial.localizer.Save()).value();
      trial.tamper = [&](Observation& o) { ASSERT_TRUE(restored.Update(o).ok()); };
      trial.robot.SetCrowd(round == 9 || round == 10 ? 0.5 : 0);
      trial.robot.SetBlind(round == 8);
      if (round == 12) trial.robot.Teleport(sim::PoseOnTour(world, 0));
      const auto same = [&] { ExpectSameEstimate(trial.estimate(), restored.estimate()); };
      round % 4 == 3 ? trial.Hold({}, 0.3, same) : trial.Tour(2.3, same);
    }
  }
}

TEST(CheckpointTest, IsSmallAndIsCheckedAgainstTheNextScan) {
  const sim::World world = sim::Office();
  const MapPointer map = MapOf(world);
  for (int seed = 0; seed < 10; ++seed) {
    SCOPED_TRACE(seed);
    Trial trial(world, map, sim::PoseOnTour(world, 6.0 * seed), seed);
    trial.Tour(3);
    const SavedState checkpoint = trial.localizer.Checkpoint();
    EXPECT_LT(checkpoint.bytes.size(), 200);

    // The robot drives on, or is carried, while nobody listens.
    for (int i = 0; i < 20; ++i) trial.robot.FollowTour(Trial::kPeriodS);
    if (seed % 2 == 1) trial.robot.Teleport(sim::PoseOnTour(world, 6.0 * seed + 25));
    trial.localizer = Localizer::Create(map, {}, 0, checkpoint).value();
    EXPECT_NE(trial.state(), State::kTracking);
    trial.Step();
    EXPECT_TRUE(trial.state() == State::kTracking ? trial.right() : seed % 2 == 1);
    EXPECT_LE(trial.TourUntil([&] { return trial.right(); }, 10), seed % 2 == 0 ? 0 : 1.5);
  }
}

TEST(CheckpointTest, DamagedStateIsRefusedOrHarmless) {
  const sim::World world = sim::Office();
  const MapPointer map = MapOf(world);
  v1::Options options;
  options.mutable_particles()->set_max_count(8);
  Trial trial(world, map, sim::PoseOnTour(world, 0), 1, {.options = options});
  trial.Tour(1);
  Random random(1);
  int refused = 0;
  for (int i = 0; i < 300; ++i) {
    SavedState state = i % 2 == 0 ? trial.localizer.Save() : trial.localizer.Checkpoint();
    for (int k = 0; k < 3; ++k) state.bytes[random.Bits() % state.bytes.size()] = random.Bits();
    absl::StatusOr<Localizer> restored = Localizer::Create(map, options, 0, state);
    refused += !restored.ok();
    if (!restored.ok()) continue;
    ASSERT_TRUE(restored->Update(trial.robot.Observe()).ok());
    EXPECT_TRUE(std::isfinite(restored->estimate().map_from_base.value_or(Pose{}).x_m));
  }
  EXPECT_GT(refused, 30);
}

TEST(OptionsChangeTest, KeepsTheBeliefAndAdoptsTheParticleCount) {
  const sim::World world = sim::Office();
  Trial trial(world, MapOf(world), sim::PoseOnTour(world, 0), 1);
  trial.Tour(2);
  v1::Options options = TextbookOptions();
  options.mutable_particles()->set_min_count(700);
  options.mutable_particles()->set_max_count(700);
  options.mutable_scan()->set_model(v1::ScanOptions::MODEL_BEAM);
  trial.localizer.SetOptions(options);
  EXPECT_LT(trial.WorstErrorM(5), 0.2);
  EXPECT_EQ(trial.estimate().diagnostics.particle_count, 700);
}

TEST(BadInputTest, MapsAreRefusedWithTheCause) {
  const auto message = [](const std::function<void(OccupancyGrid&)>& spoil) {
    OccupancyGrid grid{{4, 3, 0.05, {}}, std::vector(12, Cell::kFree)};
    spoil(grid);
    return std::string(PreparedMap::Create({.grid = grid}).status().message());
  };
  EXPECT_EQ(message([](OccupancyGrid&) {}), "");
  for (const double resolution_m : {0.0, 1e-10, -0.05, 1e6, std::nan("")}) {
    EXPECT_THAT(message([&](OccupancyGrid& g) { g.layout.resolution_m = resolution_m; }),
                HasSubstr("resolution_m"));
  }
  EXPECT_THAT(message([](OccupancyGrid& g) { g.layout.width = 0; }), HasSubstr("0 by 3"));
  EXPECT_THAT(message([](OccupancyGrid& g) { g.cells.pop_back(); }), HasSubstr("11 cells"));
  EXPECT_THAT(message([](OccupancyGrid& g) { g.layout.map_from_grid.x_m = NAN; }),
              HasSubstr("origin"));
  EXPECT_THAT(message([](OccupancyGrid& g) { g.cells.assign(12, Cell::kUnknown); }),
              HasSubstr("no free space"));
}

TEST(BadInputTest, PriorsAreRefusedWithTheCause) {
  const MapPointer map = MapOf(sim::Office());
  const auto message = [&](const Prior& prior) {
    return std::string(Localizer::Create(map, {}, 1, prior).status().message());
  };
  EXPECT_THAT(message(GaussianPose{{-751613824, 0, 0}, {}}), HasSubstr("off the map"));
  EXPECT_THAT(message(GaussianPose{{1, 1, NAN}, {}}), HasSubstr("finite"));
  EXPECT_THAT(message(GaussianPose{{1, 1, 0}, {.xx = 1, .xy = 2, .yy = 1}}), HasSubstr("positive"));
  EXPECT_THAT(message(Region{{5, 5}, {1, 1}}), HasSubstr("minimum"));
  EXPECT_THAT(message(Region{{500, 500}, {501, 501}}), HasSubstr("off the map"));
  EXPECT_THAT(message(SavedState{"not a state"}), HasSubstr("damaged"));
}

}  // namespace
}  // namespace fleetloc
