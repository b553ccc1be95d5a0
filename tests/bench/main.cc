// Times the core library on simulated drives. See docs/performance.md.
#include <benchmark/benchmark.h>

#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "client/sim/robot.h"
#include "client/sim/worlds.h"
#include "core/base/lanes.h"
#include "core/localizer/localizer.h"
#include "core/localizer/map_tables.h"
#include "core/options/options.h"
#include "fleetloc/v1/options.pb.h"
#include "server/base/thread_pool.h"

namespace fleetloc {
namespace {

using Settings = std::vector<std::pair<std::string, std::string>>;

// A stretch of a world's tour, recorded beforehand so that the simulator is not timed.
struct Drive {
  Drive(const sim::World& world, MapLayers layers, const sim::RobotConfig& config, double period_s)
      : map(PreparedMap::Create(std::move(layers)).value()), start(sim::PoseOnTour(world, 0)) {
    constexpr int kSteps = 300;
    sim::Robot robot(world, config, start, 1);
    for (int i = 0; i < kSteps; ++i) {
      for (Scan& scan : observations.emplace_back(robot.Observe()).scans) {
        scan.ranges_m = ranges_m.emplace_back(scan.ranges_m.begin(), scan.ranges_m.end());
      }
      robot.FollowTour(period_s);
    }
  }

  std::shared_ptr<const PreparedMap> map;
  Pose start;
  std::vector<Observation> observations;
  std::vector<std::vector<float>> ranges_m;
};

Drive WarehouseDrive(int beams, double period_s) {
  const sim::World world = sim::Warehouse();
  return {world,
          sim::GridMapOf(world, 0.03, 0.07),
          {.lidars = {{.beams = beams, .range_max_m = 20}}},
          period_s};
}

// Every update moves, weighs, clusters and resamples a fixed count, as AMCL's does.
v1::Options Textbook(int64_t particles, Settings more = {}) {
  more.insert(more.end(), {{"refinement.enabled", "false"},
                           {"recovery.method", "off"},
                           {"motion.noise", "gaussian"},
                           {"motion.update_min_distance_m", "0"},
                           {"resampling.interval", "1"},
                           {"particles.min_count", std::to_string(particles)},
                           {"particles.max_count", std::to_string(particles)}});
  v1::Options options;
  for (const auto& [name, value] : more) {
    if (!SetOption(name, value, options).ok()) std::abort();
  }
  return options;
}

// One update for each iteration. With no start pose, each is the first of a new localizer.
void TimeUpdates(benchmark::State& state, const Drive& drive, const v1::Options& options,
                 bool start_known = true, const Executor& executor = SerialExecutor()) {
  const Prior prior = start_known ? Prior(GaussianPose{drive.start, {}}) : Anywhere{};
  std::optional<Localizer> localizer;
  size_t step = 0;
  for ([[maybe_unused]] const auto iteration : state) {
    if (step == 0 || !start_known) {
      state.PauseTiming();
      localizer = Localizer::Create(drive.map, options, step, prior, executor).value();
      state.ResumeTiming();
    }
    benchmark::DoNotOptimize(localizer->Update(drive.observations[step]));
    step = (step + 1) % drive.observations.size();
  }
}

void TextbookUpdate(benchmark::State& state) {
  TimeUpdates(state, WarehouseDrive(60, 0.25), Textbook(state.range()));
}
BENCHMARK(TextbookUpdate)->Arg(500)->Arg(2000)->Arg(20'000)->Arg(200'000)->UseRealTime();

void TextbookUpdateOnTwoThreads(benchmark::State& state) {
  const server::ThreadPool pool(2);
  TimeUpdates(state, WarehouseDrive(60, 0.25), Textbook(state.range()), true, pool);
}
BENCHMARK(TextbookUpdateOnTwoThreads)->Arg(20'000)->Arg(200'000)->UseRealTime();

void TextbookUpdateSpreadOverTheMap(benchmark::State& state) {
  TimeUpdates(state, WarehouseDrive(60, 0.25), Textbook(20'000), /*start_known=*/false);
}
BENCHMARK(TextbookUpdateSpreadOverTheMap);

void BeamModelOnAGrid(benchmark::State& state) {
  TimeUpdates(state, WarehouseDrive(60, 0.25), Textbook(2000, {{"scan.model", "beam"}}));
}
BENCHMARK(BeamModelOnAGrid);

void BeamModelOnAFloorPlan(benchmark::State& state) {
  const sim::World world = sim::Office();
  TimeUpdates(state, {world, sim::ExactMapOf(world), {.lidars = {{.beams = 60}}}, 0.25},
              Textbook(2000, {{"scan.model", "beam"}}));
}
BENCHMARK(BeamModelOnAFloorPlan);

void Landmarks(benchmark::State& state) {
  const sim::World world = sim::BeaconField();
  const sim::RobotConfig robot{.lidars = {},
                               .landmark_sensor = sim::LandmarkSensorConfig{.range_max_m = 30}};
  TimeUpdates(state, {world, sim::ExactMapOf(world), robot, 0.25}, Textbook(2000));
}
BENCHMARK(Landmarks);

void Zones(benchmark::State& state) {
  const sim::World world = sim::DoorCorridor();
  const sim::RobotConfig robot{.lidars = {}, .zone_sensor = sim::ZoneSensorConfig{}};
  TimeUpdates(state, {world, sim::ExactMapOf(world), robot, 0.25}, Textbook(2000));
}
BENCHMARK(Zones);

// By the number of beams, at 10 Hz and 1 m/s.
void DefaultUpdate(benchmark::State& state) {
  TimeUpdates(state, WarehouseDrive(state.range(), 0.1), {});
}
BENCHMARK(DefaultUpdate)->Arg(180)->Arg(720)->Arg(7200);

void WholeMapSearch(benchmark::State& state) {
  TimeUpdates(state, WarehouseDrive(360, 0.5), {}, /*start_known=*/false);
}
BENCHMARK(WholeMapSearch);

void WeightingAlone(benchmark::State& state) {
  const Drive drive = WarehouseDrive(720, 0.1);
  const auto field = drive.map->tables().FieldFor(EndPointDensity::From({}), SerialExecutor());
  Random random(1);
  Particles particles =
      SampleGaussian({drive.start, Covariance::FromSigmas(0.1, 0.05)}, 2000, random);
  BeamSet scan;
  scan.Assign(drive.observations[0].scans, {}, {0, 100});
  std::vector<Beam> beams;
  scan.SelectEvenly(60, /*returns_only=*/true, beams);
  for ([[maybe_unused]] const auto iteration : state) {
    field->AddLogLikelihoods(beams, 1, particles.poses(), particles.log_weights.data());
  }
  state.SetItemsProcessed(state.iterations() * particles.size * beams.size());
}
BENCHMARK(WeightingAlone);

// By millions of cells: the warehouse, tiled.
void PrepareMap(benchmark::State& state) {
  const OccupancyGrid tile = *sim::GridMapOf(sim::Warehouse()).grid;
  const int side = std::sqrt(state.range() * 1e6);
  OccupancyGrid grid{{side, side, tile.layout.resolution_m, {}}, {}};
  for (int row = 0; row < side; ++row) {
    for (int column = 0; column < side; ++column) {
      grid.cells.push_back(tile.At(column % tile.layout.width, row % tile.layout.height));
    }
  }
  for ([[maybe_unused]] const auto iteration : state) {
    const size_t bytes = PreparedMap::Create({.grid = grid}).value()->MemoryBytes();
    state.counters["bytes_per_cell"] = static_cast<double>(bytes) / grid.cells.size();
  }
}
BENCHMARK(PrepareMap)->Arg(1)->Arg(7)->Arg(73);

}  // namespace
}  // namespace fleetloc

int main(int argc, char** argv) {
  benchmark::AddCustomContext("Vector target", fleetloc::VectorTargetName());
  benchmark::SetDefaultTimeUnit(benchmark::kMicrosecond);
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::RunSpecifiedBenchmarks();
}
