#pragma once

#include <gmock/gmock.h>

#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

#include "core/filter/resampling.h"
#include "core/filter/weights.h"
#include "core/map/floor_plan.h"
#include "core/motion/sampling.h"
#include "core/sensor/beam_model.h"
#include "fleetloc/v1/options.pb.h"

// Drives the filter's pieces one at a time, with the numbers that a worked example supplies.
namespace fleetloc {

// A printed figure is right to half a unit of its last digit, and single precision to 1e-5.
inline double Digits(int decimals) { return 0.5 * std::pow(10, -decimals) + 1e-5; }

inline auto AreToDigits(int decimals, const std::vector<double>& printed) {
  return testing::Pointwise(testing::DoubleNear(Digits(decimals)), printed);
}

inline Particles ParticlesAt(const std::vector<Pose>& poses) {
  Particles particles;
  particles.Resize(poses.size());
  for (size_t i = 0; i < poses.size(); ++i) particles.Set(i, poses[i]);
  return particles;
}

inline Particles ParticlesAlongX(const std::vector<double>& xs_m) {
  std::vector<Pose> poses(xs_m.size());
  for (size_t i = 0; i < xs_m.size(); ++i) poses[i].x_m = xs_m[i];
  return ParticlesAt(poses);
}

inline std::vector<double> XsOf(const Particles& particles) {
  return {particles.x_m.begin(), particles.x_m.begin() + particles.size};
}

inline std::vector<double> WeightsOf(const Particles& particles) {
  return {particles.weights.begin(), particles.weights.begin() + particles.size};
}

inline WeightSummary SetWeights(const std::vector<double>& weights, Particles& particles) {
  for (size_t i = 0; i < weights.size(); ++i) particles.log_weights[i] = std::log(weights[i]);
  return Normalize(particles);
}

inline GaussianPose MomentsOf(const Particles& particles) {
  return WeightedMoments(particles.poses(), particles.weights.data());
}

// `draw` is the first tooth's place, in spacings.
inline std::vector<uint32_t> Comb(const std::vector<double>& weights, double draw) {
  std::vector<uint32_t> parents(weights.size());
  ResampleSystematic(std::vector<float>(weights.begin(), weights.end()), draw, parents);
  return parents;
}

inline Particles CopiesOf(const Particles& particles, const std::vector<uint32_t>& parents) {
  std::vector<Pose> poses(parents.size());
  for (size_t i = 0; i < parents.size(); ++i) poses[i] = particles.poses()[parents[i]];
  return ParticlesAt(poses);
}

// Commands `distance_m` straight ahead, which each particle misses by its entry in `errors_m`.
inline void DriveAhead(double distance_m, const std::vector<double>& errors_m,
                       Particles& particles) {
  v1::MotionOptions options;
  options.set_speed_sigma_m_s(1);
  MotionDraws draws{};
  std::ranges::copy(errors_m, draws.forward);
  ApplyMotion(CommandStep({.forward_m_s = distance_m}, 1, options), draws,
              particles.mutable_poses());
}

inline Beam BeamAt(double angle_rad, double range_m, double max_range_m) {
  return {.end_x_m = static_cast<float>(range_m * std::cos(angle_rad)),
          .end_y_m = static_cast<float>(range_m * std::sin(angle_rad)),
          .range_m = static_cast<float>(range_m),
          .max_range_m = static_cast<float>(max_range_m)};
}

// Weighs particles that face a wall at x = 20 by one range with Gaussian noise of 1 m.
inline WeightSummary WeighByWallAt20(double range_m, Particles& particles) {
  v1::ScanOptions options;
  options.set_sigma_hit_m(1);
  options.set_z_short(0);
  options.set_z_max(0);
  options.set_z_rand(0);
  BeamModel(options).AddLogLikelihoods(IndexedFloorPlan({Rectangle({0, -1}, {20, 1})}),
                                       std::array{BeamAt(0, range_m, 100)}, 1, particles.poses(),
                                       particles.log_weights.data());
  return Normalize(particles);
}

// The handbook's empty room and its settings.
inline FloorPlan HandbookRoom() { return {Rectangle({0, 0}, {5, 4})}; }

inline v1::ScanOptions HandbookBeamOptions() {
  v1::ScanOptions options;
  options.set_z_hit(0.7);
  options.set_z_short(0.15);
  options.set_z_max(0.05);
  options.set_z_rand(0.1);
  options.set_sigma_hit_m(0.2);
  options.set_lambda_short_per_m(0.5);
  options.set_max_range_m(6);
  return options;
}

inline v1::MotionOptions HandbookMotionOptions() {
  v1::MotionOptions options;
  options.set_noise(v1::MotionOptions::NOISE_GAUSSIAN);
  options.set_rotation_from_rotation(0.1);
  options.set_rotation_from_translation(0.05);
  options.set_translation_from_translation(0.05);
  options.set_translation_from_rotation(0.02);
  return options;
}

}  // namespace fleetloc
