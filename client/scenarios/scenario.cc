#include "client/scenarios/scenario.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "client/sim/worlds.h"

namespace fleetloc::sim {
namespace {

// Gaussian noise, a fixed count, every reading used, and none of the product's additions.
v1::Options PlainFilter(uint32_t particles) {
  v1::Options options;
  options.mutable_motion()->set_noise(v1::MotionOptions::NOISE_GAUSSIAN);
  options.mutable_motion()->set_update_min_distance_m(0);
  options.mutable_motion()->set_update_min_turn_rad(0);
  options.mutable_particles()->set_min_count(particles);
  options.mutable_particles()->set_max_count(particles);
  options.mutable_recovery()->set_method(v1::RecoveryOptions::METHOD_OFF);
  options.mutable_refinement()->set_enabled(false);
  return options;
}

void SetPlainGaussianLandmarks(double range_sigma_m, v1::Options& options) {
  v1::LandmarkOptions& landmarks = *options.mutable_landmarks();
  landmarks.set_range_sigma_m(range_sigma_m);
  landmarks.set_range_sigma_fraction(0);
  landmarks.set_bearing_sigma_rad(0.1);
  landmarks.set_outlier_probability(0);
}

void SetFixedInjection(double fraction, v1::Options& options) {
  options.mutable_recovery()->set_method(v1::RecoveryOptions::METHOD_FIXED);
  options.mutable_recovery()->set_fraction(fraction);
}

// A likelihood field of 30 tempered beams, KLD-sampling and augmented recovery.
v1::Options AugmentedMcl(double max_range_m) {
  v1::Options options = PlainFilter(300);
  options.mutable_particles()->set_max_count(5000);
  v1::MotionOptions& motion = *options.mutable_motion();
  motion.set_rotation_from_rotation(0.1);
  motion.set_rotation_from_translation(0.05);
  motion.set_translation_from_translation(0.05);
  motion.set_translation_from_rotation(0.02);
  v1::ScanOptions& scan = *options.mutable_scan();
  scan.set_max_beams(30);
  scan.set_exponent(0.05);
  scan.set_sigma_hit_m(0.2);
  scan.set_z_hit(0.9);
  scan.set_z_rand(0.1);
  scan.set_max_range_m(max_range_m);
  scan.set_exclude_walls(true);
  options.mutable_resampling()->set_interval(1);
  options.mutable_recovery()->set_method(v1::RecoveryOptions::METHOD_AUGMENTED);
  options.mutable_recovery()->set_alpha_slow(0.02);
  options.mutable_recovery()->set_alpha_fast(0.2);
  return options;
}

Scenario DoorCorridorScenario() {
  constexpr double kSlipShare = 0.2;
  v1::Options options = PlainFilter(80);
  options.mutable_motion()->set_noise(v1::MotionOptions::NOISE_UNIFORM);
  options.mutable_motion()->set_speed_sigma_m_s(kSlipShare / std::numbers::sqrt3);
  options.mutable_motion()->set_turn_rate_sigma_rad_s(0);
  options.mutable_zones()->set_hit_rate(0.9);
  options.mutable_zones()->set_false_alarm_rate(0.1);
  return {.name = "door-corridor",
          .summary = "Three doors that look alike, and a detector that errs one time in ten.",
          .world = DoorCorridor(),
          .map = ExactMapOf(DoorCorridor()),
          .robot = {.odometry = {.as_command = true,
                                 .distance_scale = 1,
                                 .turn_scale = 1,
                                 .drift_rad_per_m = 0,
                                 .distance_sigma_m = 0,
                                 .turn_sigma_rad = 0,
                                 .slip_share = kSlipShare},
                    .lidars = {},
                    .zone_sensor = ZoneSensorConfig{}},
          .step_s = 1,
          .start_region = Region{.min = {0, 0}, .max = {12, 0}, .yaw_tolerance_rad = 0},
          .textbook_options = options};
}

Scenario HallwayScenario() {
  v1::Options options = PlainFilter(1000);
  options.mutable_motion()->set_rotation_from_translation(0.0002);
  SetPlainGaussianLandmarks(/*range_sigma_m=*/1, options);
  options.mutable_landmarks()->set_bearing_sigma_rad(0.5);
  return {.name = "hallway",
          .summary = "Three landmarks that look alike, so the robot may be in three places.",
          .world = Hallway(),
          .map = ExactMapOf(Hallway()),
          .robot = {.odometry = {.drift_rad_per_m = 0.001, .turn_sigma_rad = 0.004},
                    .lidars = {},
                    .landmark_sensor = LandmarkSensorConfig{.range_max_m = 4}},
          .step_s = 0.5,
          .start_region = Region{.min = {0, 1}, .max = {60, 3}, .yaw_tolerance_rad = 0.05},
          .textbook_options = options};
}

Scenario BeaconScenario() {
  v1::Options options = PlainFilter(1000);
  SetPlainGaussianLandmarks(/*range_sigma_m=*/1, options);
  SetFixedInjection(0.03, options);
  options.mutable_resampling()->set_roughening_m(0.05);
  options.mutable_resampling()->set_roughening_rad(0.05);
  return {.name = "beacons",
          .summary = "An open field with five radio beacons that give ranges and no bearings.",
          .world = BeaconField(),
          .map = ExactMapOf(BeaconField()),
          .robot = {.lidars = {},
                    .landmark_sensor =
                        LandmarkSensorConfig{
                            .reports_bearing = false, .range_max_m = 30, .range_sigma_m = 0.3}},
          .step_s = 0.5,
          .textbook_options = options};
}

Scenario RingScenario() {
  const LidarConfig lidar{.beams = 8,
                          .range_max_m = 15,
                          .range_sigma_m = 0.05,
                          .short_share = 0,
                          .missing_share = 0,
                          .random_share = 0};
  v1::Options options = PlainFilter(2000);
  options.mutable_motion()->set_speed_sigma_m_s(1);
  options.mutable_motion()->set_turn_rate_sigma_rad_s(0.4);
  v1::ScanOptions& scan = *options.mutable_scan();
  scan.set_model(v1::ScanOptions::MODEL_BEAM);
  scan.set_sigma_hit_m(2);
  scan.set_z_hit(1);
  scan.set_z_short(0);
  scan.set_z_max(0);
  scan.set_z_rand(0);
  scan.set_exponent(1);
  scan.set_exclude_walls(true);
  SetFixedInjection(0.01, options);
  return {.name = "ring",
          .summary = "Eight beams in a corridor that is its own mirror image, but for one recess.",
          .world = RingCorridor(),
          .map = ExactMapOf(RingCorridor()),
          .robot = {.odometry = {.as_command = true}, .lidars = {lidar}},
          .textbook_options = options};
}

Scenario OfficeScenario() {
  const LidarConfig lidar{.beams = 180,
                          .range_max_m = 6,
                          .range_sigma_m = 0.03,
                          .short_share = 0.04,
                          .missing_share = 0.02,
                          .random_share = 0.01};
  return {.name = "office",
          .summary = "An office floor of 24 m by 14 m, with drifting odometry and a faulty lidar.",
          .world = Office(),
          .map = GridMapOf(Office(), /*resolution_m=*/0.1, /*grid_yaw_rad=*/0.07),
          .robot = {.lidars = {lidar}, .speed_m_s = 0.5, .turn_rate_rad_s = 0.5},
          .step_s = 0.5,
          .textbook_options = AugmentedMcl(lidar.range_max_m)};
}

Scenario WarehouseScenario() {
  const LidarConfig lidar;
  v1::Options options = AugmentedMcl(lidar.range_max_m);
  options.mutable_motion()->set_update_min_distance_m(0.25);
  options.mutable_motion()->set_update_min_turn_rad(0.2);
  return {.name = "warehouse",
          .summary = "Four identical aisles of 30 m, and a lidar that sees 10 m.",
          .world = Warehouse(),
          .map = GridMapOf(Warehouse()),
          .robot = {.lidars = {lidar}},
          .textbook_options = options};
}

}  // namespace

const std::vector<Scenario>& Scenarios() {
  static const std::vector<Scenario> scenarios = {DoorCorridorScenario(), HallwayScenario(),
                                                  BeaconScenario(),       RingScenario(),
                                                  OfficeScenario(),       WarehouseScenario()};
  return scenarios;
}

const Scenario* FindScenario(const std::string& name) {
  const auto found = std::ranges::find(Scenarios(), name, &Scenario::name);
  return found == Scenarios().end() ? nullptr : &*found;
}

}  // namespace fleetloc::sim
