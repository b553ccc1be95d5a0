#include <cmath>
#include <map>
#include <numbers>
#include <utility>

#include "client/experiments/experiment.h"
#include "client/sim/worlds.h"

namespace fleetloc::sim {
namespace {

constexpr char kTextbook[] = "textbook";
constexpr char kNoRecovery[] = "no-recovery";

v1::Options WithoutRecovery(v1::Options options) {
  options.mutable_recovery()->set_method(v1::RecoveryOptions::METHOD_OFF);
  return options;
}

std::vector<Filter> WithAndWithoutRecovery(const Scenario& scenario) {
  return {{kNoRecovery, WithoutRecovery(scenario.textbook_options)},
          {kTextbook, scenario.textbook_options}};
}

Experiment UnknownStart(const Scenario& scenario, int updates, v1::Options textbook_options) {
  const Script script{
      .start = PoseOnTour(scenario.world, 0), .start_is_known = false, .updates = updates};
  return {.name = "global",
          .story = "is switched on without a pose",
          .script = [script](uint64_t) { return script; },
          .filters = {{kTextbook, std::move(textbook_options)}}};
}

// The seed picks the place, a quarter to three quarters of a lap further on.
Experiment KidnapAlongTour(const Scenario& scenario, int updates_before, int updates_after) {
  const auto script = [=, &scenario](uint64_t seed) {
    const double driven_m = updates_before * scenario.step_s * scenario.robot.speed_m_s;
    const double carried_m = Random(seed).Uniform(0.25, 0.75) * TourLengthM(scenario.world);
    return Script{.start = PoseOnTour(scenario.world, 0),
                  .updates = updates_before + updates_after,
                  .trouble_at = updates_before,
                  .carried_to = PoseOnTour(scenario.world, driven_m + carried_m)};
  };
  return {.name = "kidnap",
          .story = "is carried off unannounced",
          .script = script,
          .filters = WithAndWithoutRecovery(scenario)};
}

std::vector<Experiment> DoorExperiments(const Scenario& scenario) {
  Experiment experiment = UnknownStart(scenario, /*updates=*/5, scenario.textbook_options);
  for (const uint32_t count : {1000, 10000, 100000}) {
    v1::Options options = scenario.textbook_options;
    options.mutable_particles()->set_min_count(count);
    options.mutable_particles()->set_max_count(count);
    experiment.filters.push_back({std::string(kTextbook) + "-" + std::to_string(count), options});
  }
  return {experiment};
}

std::vector<Experiment> HallwayExperiments(const Scenario& scenario) {
  Experiment experiment = UnknownStart(scenario, /*updates=*/84, scenario.textbook_options);
  experiment.look_alikes = [](const Pose& truth) -> std::vector<Pose> {
    // Further on, the last of them leaves the hallway.
    if (truth.x_m > 15) return {};
    return {Pose{.x_m = 20} * truth, Pose{.x_m = 40} * truth};
  };
  return {experiment};
}

std::vector<Experiment> BeaconExperiments(const Scenario& scenario) {
  return {UnknownStart(scenario, /*updates=*/80, scenario.textbook_options),
          KidnapAlongTour(scenario, /*updates_before=*/30, /*updates_after=*/80)};
}

std::vector<Experiment> RingExperiments(const Scenario& scenario) {
  Experiment global =
      UnknownStart(scenario, /*updates=*/180, WithoutRecovery(scenario.textbook_options));
  // Every other run starts from the twin, so that a filter gains nothing by favouring one side.
  global.script = [either = global.script](uint64_t seed) {
    Script script = either(seed);
    if (seed % 2 == 0) script.start = RingTwinOf(script.start);
    return script;
  };
  global.look_alikes = [&scenario](Pose truth) -> std::vector<Pose> {
    const LidarConfig& lidar = scenario.robot.lidars.front();
    const Pose twin = RingTwinOf(truth);
    for (int beam = 0; beam < lidar.beams; ++beam) {
      truth.yaw_rad += 2 * std::numbers::pi / lidar.beams;
      const FloorPlan& walls = *scenario.world.building;
      if (std::abs(CastRay(walls, truth, lidar.range_max_m) -
                   CastRay(walls, RingTwinOf(truth), lidar.range_max_m)) > lidar.range_sigma_m) {
        return {};
      }
    }
    return {twin};
  };
  return {global, KidnapAlongTour(scenario, /*updates_before=*/30, /*updates_after=*/400)};
}

std::vector<Experiment> OfficeExperiments(const Scenario& scenario) {
  const Pose start = PoseOnTour(scenario.world, 0);

  v1::Options beam_model = WithoutRecovery(scenario.textbook_options);
  beam_model.mutable_particles()->set_min_count(500);
  beam_model.mutable_particles()->set_max_count(500);
  beam_model.clear_resampling();
  v1::ScanOptions& scan = *beam_model.mutable_scan();
  scan.set_model(v1::ScanOptions::MODEL_BEAM);
  scan.set_z_hit(0.7);
  scan.set_z_short(0.15);
  scan.set_z_max(0.05);
  scan.set_lambda_short_per_m(0.5);
  const Experiment tracking{
      .name = "tracking",
      .story = "starts from a known pose",
      .script = [start](uint64_t) { return Script{.start = start, .updates = 276}; },
      .filters = {{kTextbook, beam_model}}};

  v1::Options many_particles = WithoutRecovery(scenario.textbook_options);
  many_particles.mutable_particles()->set_max_count(20000);

  Experiment kidnap = KidnapAlongTour(scenario, /*updates_before=*/43, /*updates_after=*/70);
  kidnap.script = [&scenario, anywhere = kidnap.script](uint64_t seed) {
    constexpr Region kNorthRoom{{7.6, 8.3}, {17.7, 14}};
    Script script = anywhere(seed);
    Random random(seed);
    do {
      script.carried_to = RandomFreePose(scenario.world, random);
    } while (!kNorthRoom.Contains(*script.carried_to));
    return script;
  };
  return {tracking, UnknownStart(scenario, /*updates=*/60, many_particles), kidnap};
}

std::vector<Experiment> WarehouseExperiments(const Scenario& scenario) {
  constexpr int kUpdates = 400;
  constexpr int kTroubleAt = 100;
  const auto experiment = [&](const char* name, const char* story, Script script) {
    script.updates = kUpdates;
    return Experiment{.name = name,
                      .story = story,
                      .script = [script](uint64_t) { return script; },
                      .filters = {{kTextbook, scenario.textbook_options}}};
  };
  const auto at = [&](double distance_m) { return PoseOnTour(scenario.world, distance_m); };
  return {
      experiment("tracking", "starts from a known pose", {.start = at(0)}),
      experiment("global", "is switched on mid-aisle, no pose",
                 {.start = WarehouseMidAisle(2), .start_is_known = false}),
      experiment("kidnap", "is carried off at 10 s",
                 {.start = at(40), .trouble_at = kTroubleAt, .carried_to = at(145)}),
      experiment("crowd", "is 70 % hemmed in from 10 to 20 s",
                 {.start = at(70),
                  .trouble_at = kTroubleAt,
                  .obstruction = {.crowd_share = 0.7},
                  .trouble_updates = 100}),
      experiment("blind", "has no lidar from 10 to 15 s",
                 {.start = at(110),
                  .trouble_at = kTroubleAt,
                  .obstruction = {.blind = true},
                  .trouble_updates = 50}),
      experiment("changed", "finds a third of the racks moved",
                 {.start = at(30), .racks_changed = 1.0 / 3}),
  };
}

}  // namespace

std::vector<Experiment> ExperimentsOn(const Scenario& scenario) {
  const std::map<std::string, std::vector<Experiment> (*)(const Scenario&)> catalogue = {
      {"door-corridor", DoorExperiments}, {"hallway", HallwayExperiments},
      {"beacons", BeaconExperiments},     {"ring", RingExperiments},
      {"office", OfficeExperiments},      {"warehouse", WarehouseExperiments}};
  std::vector<Experiment> experiments = catalogue.at(scenario.name)(scenario);
  for (Experiment& experiment : experiments) {
    experiment.scenario = &scenario;
    experiment.filters.push_back({.name = kDefaultFilter});
  }
  return experiments;
}

}  // namespace fleetloc::sim
