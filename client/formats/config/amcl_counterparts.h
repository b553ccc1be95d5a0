#pragma once

#include <numbers>

// What reading and writing AMCL's parameters have in common.
namespace fleetloc::formats {

// A number that means the same in AMCL and here.
struct Counterpart {
  const char* nav2;
  const char* ros1;
  const char* option;
  bool is_count = false;
};

inline constexpr Counterpart kCounterparts[] = {
    {"alpha1", "odom_alpha1", "motion.rotation_from_rotation"},
    {"alpha2", "odom_alpha2", "motion.rotation_from_translation"},
    {"alpha3", "odom_alpha3", "motion.translation_from_translation"},
    {"alpha4", "odom_alpha4", "motion.translation_from_rotation"},
    {"alpha5", "odom_alpha5", "motion.sideways_from_translation"},
    {"update_min_d", "update_min_d", "motion.update_min_distance_m"},
    {"update_min_a", "update_min_a", "motion.update_min_turn_rad"},
    {"max_beams", "laser_max_beams", "scan.max_beams", true},
    {"laser_min_range", "laser_min_range", "scan.min_range_m"},
    {"laser_max_range", "laser_max_range", "scan.max_range_m"},
    {"laser_likelihood_max_dist", "laser_likelihood_max_dist", "scan.max_distance_m"},
    {"lambda_short", "laser_lambda_short", "scan.lambda_short_per_m"},
    {"beam_skip_distance", "beam_skip_distance", "scan.skip_distance_m"},
    {"beam_skip_threshold", "beam_skip_threshold", "scan.skip_threshold"},
    {"beam_skip_error_threshold", "beam_skip_error_threshold", "scan.skip_error_threshold"},
    {"min_particles", "min_particles", "particles.min_count", true},
    {"max_particles", "max_particles", "particles.max_count", true},
    {"pf_err", "kld_err", "particles.kld_error"},
    {"pf_z", "kld_z", "particles.kld_quantile"},
    {"resample_interval", "resample_interval", "resampling.interval", true},
    {"recovery_alpha_slow", "recovery_alpha_slow", "recovery.alpha_slow"},
    {"recovery_alpha_fast", "recovery_alpha_fast", "recovery.alpha_fast"},
};

// All of AMCL's models but likelihood_field_prob cube each beam's score, which narrows its
// Gaussian by this factor.
inline constexpr double kCubeNarrowing = std::numbers::sqrt3;

}  // namespace fleetloc::formats
