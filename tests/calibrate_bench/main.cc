// Times `fleetloc calibrate` as a whole process, from a bag of two lidars at 10 Hz.

#include <chrono>
#include <exception>
#include <iostream>
#include <print>

#include "client/formats/map/map_file.h"
#include "client/scenarios/messages.h"
#include "tests/bag_writer/bags.h"
#include "tests/bag_writer/office_run.h"
#include "tests/support/process.h"

namespace fleetloc::test {
namespace {

bool TimeCalibration(int drive_s) {
  const OfficeRun run(drive_s, {{.beams = 1080, .mount = {.x_m = 0.2}},
                                {.beams = 1080, .mount = {.x_m = -0.2, .yaw_rad = 3.1}}});
  const TempFolder folder;
  if (!formats::WriteMap(sim::ToMap(sim::GridMapOf(run.world, 0.05, 0.07)), folder / "map.yaml")
           .ok()) {
    return false;
  }
  const std::string bag = folder.Write("run.mcap", McapFile(run.messages));
  const auto start = std::chrono::steady_clock::now();
  const Outcome outcome = Fleetloc({"calibrate", "--map", folder / "map.yaml", "--log", bag,
                                    "--scan-topic", "/scan", "--scan-topic", "/scan1"});
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  if (outcome.exit_code != 0) {
    std::cerr << outcome;
    return false;
  }
  std::println("Calibrating a drive of {} s: {:.2f} s, {:.0f} times real time", drive_s,
               took.count(), drive_s / took.count());
  return true;
}

}  // namespace
}  // namespace fleetloc::test

int main() try {
  return fleetloc::test::TimeCalibration(120) && fleetloc::test::TimeCalibration(1200) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
