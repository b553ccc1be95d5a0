// Times `fleetloc calibrate` and `fleetloc map update` as whole processes, on a bag of two lidars
// at 10 Hz.

#include <chrono>
#include <exception>
#include <iostream>
#include <print>
#include <string>
#include <vector>

#include "client/formats/map/map_file.h"
#include "client/scenarios/messages.h"
#include "tests/bag_writer/bags.h"
#include "tests/bag_writer/office_run.h"
#include "tests/support/process.h"

namespace fleetloc::test {
namespace {

bool Time(const std::string& what, int drive_s, std::vector<std::string> arguments) {
  arguments.insert(arguments.end(), {"--scan-topic", "/scan", "--scan-topic", "/scan1"});
  const auto start = std::chrono::steady_clock::now();
  const Outcome outcome = Fleetloc(arguments);
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  if (outcome.exit_code != 0) {
    std::cerr << outcome;
    return false;
  }
  std::println("{} a drive of {} s: {:.2f} s, {:.0f} times real time", what, drive_s, took.count(),
               drive_s / took.count());
  return true;
}

bool TimeCommands(int drive_s) {
  const OfficeRun run(drive_s, {{.beams = 1080, .mount = {.x_m = 0.2}},
                                {.beams = 1080, .mount = {.x_m = -0.2, .yaw_rad = 3.1}}});
  const TempFolder folder;
  const auto save = [&](const sim::World& world, const std::string& name) {
    return formats::WriteMap(sim::ToMap(sim::GridMapOf(world, 0.05, 0.07)), folder / name).ok();
  };
  const std::string bag = folder.Write("run.mcap", McapFile(run.messages));
  return save(run.world, "map.yaml") &&
         save(sim::WithRacksChanged(run.world, 0.5, /*seed=*/1), "stale.yaml") &&
         Time("Calibrating by", drive_s,
              {"calibrate", "--map", folder / "map.yaml", "--log", bag}) &&
         Time("Updating a map by", drive_s,
              {"map", "update", "--map", folder / "stale.yaml", "--log", bag, "--output",
               folder / "new.yaml"});
}

}  // namespace
}  // namespace fleetloc::test

int main() try {
  return fleetloc::test::TimeCommands(120) && fleetloc::test::TimeCommands(1200) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
