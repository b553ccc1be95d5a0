#include "core/localizer/reporting.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "fleetloc/v1/options.pb.h"

namespace fleetloc {
namespace {

// Each further cluster costs a pass over the particles.
constexpr size_t kMaxReportedClusters = 16;

// The standard deviation of rounding to a cell.
constexpr double kMapSigmaCells = 0.3;
// How far the map's errors pull the pose, for the whole of a view that misses. More than this share
// of misses pulls no further.
constexpr double kPullOfMissesM = 0.1;
constexpr float kMostPullingShare = 0.4F;
// A long ellipse is really a banana, as wide as this share of its length.
constexpr double kBananaShare = 0.07;
// At which an error of position is one of heading.
constexpr double kTypicalRangeM = 4;

bool Aligns(const LocalizerState& state, const v1::Options& options) {
  return state.has_lidar && options.refinement().enabled();
}

bool UndoesDelay(const LocalizerState& state, const v1::Options& options) {
  const auto when = options.refinement().undo_delay();
  return when == v1::RefinementOptions::UNDO_DELAY_ALWAYS ||
         (when == v1::RefinementOptions::UNDO_DELAY_TIMED_SCANS && state.timed_scans);
}

Learned LastDelay(const LocalizerState& state) {
  const std::vector<Calibration::Lidar>& lidars = state.odometry.calibration.lidars;
  if (state.last_lidar >= lidars.size()) return {};
  const Calibration::Lidar& lidar = lidars[state.last_lidar];
  return {lidar.LikelyDelayS(), lidar.delay_s.sigma};
}

// Alignment takes the map and the delay for the truth. No number of scans averages their errors
// away.
GaussianPose Reported(const Hypothesis& hypothesis, const LocalizerState& state,
                      const Floors& floors, const v1::Options& options) {
  const auto& [mean, own] = hypothesis.map_from_base;
  const MapTables& map = floors.map(hypothesis.floor);
  if (!Aligns(state, options) || !map.has_walls()) return {mean, own};
  const double map_sigma_m = std::hypot(
      kMapSigmaCells * map.walls().layout().resolution_m,
      kPullOfMissesM * std::clamp(1 - state.health.usual_fit.hit, 0.0F, kMostPullingShare));
  Covariance covariance = own + Covariance::FromSigmas(map_sigma_m, map_sigma_m / kTypicalRangeM) +
                          Covariance::FromSigmas(kBananaShare * LargestSigma(own), 0) +
                          state.odometry.mount_check.Doubt();
  if (UndoesDelay(state, options)) {
    const Learned delay_s = LastDelay(state);
    const Pose lag = Integrate(state.odometry.lidars.VelocityOver(delay_s.value), delay_s.sigma);
    covariance = covariance + Rotated({.xx = lag.x_m * lag.x_m,
                                       .xy = lag.x_m * lag.y_m,
                                       .yy = lag.y_m * lag.y_m,
                                       .yaw_yaw = lag.yaw_rad * lag.yaw_rad},
                                      mean.yaw_rad);
  }
  return {mean * ReportedBase(state, options), covariance};
}

std::vector<Finding> FindingsOf(const LocalizerState& state) {
  std::vector<Finding> findings = state.health.findings.List();
  const MountCheck& mounts = state.odometry.mount_check;
  for (const MountCheck::Lidar& lidar : mounts.lidars) {
    if (!lidar.is_off) continue;
    findings.push_back({Finding::Kind::kMountOffset, lidar.stated, mounts.MeasuredMount(lidar)});
  }
  if (mounts.lidars_disagree) findings.push_back({Finding::Kind::kLidarsDisagree});
  return findings;
}

// A belief that no scan has checked yet is shown with the most particles, as it will be weighed.
size_t ParticleCountOf(const Hypothesis& hypothesis, const LocalizerState& state,
                       const v1::Options& options) {
  if (hypothesis.cloud) return hypothesis.cloud->filter.particles().size;
  const CountRange range = CountRange::From(options, state.posterior.hypotheses.size());
  return !state.checked && state.posterior.hypotheses.size() == 1 ? range.max : range.min;
}

void Append(const Particles& particles, const Pose& unapplied, double weight, WeightedPoses& all) {
  const bool behind = unapplied != Pose{};
  for (size_t i = 0; i < particles.size; ++i) {
    const Pose pose = behind ? particles.poses()[i] * unapplied : particles.poses()[i];
    all.x_m.push_back(pose.x_m - all.origin.x_m);
    all.y_m.push_back(pose.y_m - all.origin.y_m);
    all.yaw_rad.push_back(pose.yaw_rad);
    all.weights.push_back(weight * particles.weights[i]);
  }
}

// The weights that the hypotheses on `floor` have among themselves, and zero for the others.
std::vector<double> WeightsOn(size_t floor, const Posterior& posterior,
                              std::vector<double> weights) {
  const std::vector<Hypothesis>& all = posterior.hypotheses;
  for (size_t i = 0; i < all.size(); ++i) weights[i] *= all[i].floor == floor;
  const double total = std::reduce(weights.begin(), weights.end());
  const double even = 1.0 / std::ranges::count(all, floor, &Hypothesis::floor);
  for (size_t i = 0; i < all.size(); ++i) {
    if (all[i].floor == floor) weights[i] = total > 0 ? weights[i] / total : even;
  }
  return weights;
}

// Given that the robot is on the floor of `first`, which is the first hypothesis there.
WeightedPoses ParticlesOnFloorOf(const Hypothesis& first, const LocalizerState& state,
                                 const Floors& floors, const v1::Options& options) {
  const Posterior& posterior = state.posterior;
  const std::vector<double> weights = WeightsOn(first.floor, posterior, Probabilities(posterior));
  WeightedPoses particles{.origin = first.map_from_base.mean.position()};
  Random random = Random(state.seed).Fork(state.step);
  for (size_t i = 0; i < weights.size(); ++i) {
    const Hypothesis& hypothesis = posterior.hypotheses[i];
    if (hypothesis.floor != first.floor) continue;
    if (const std::optional<Cloud>& cloud = hypothesis.cloud) {
      Append(cloud->filter.particles(), cloud->unapplied, weights[i], particles);
    } else {
      Append(SampleGaussian(Reported(hypothesis, state, floors, options),
                            ParticleCountOf(hypothesis, state, options), random),
             {}, weights[i], particles);
    }
  }
  return particles;
}

std::vector<Cluster> ClustersOf(const WeightedPoses& poses) {
  const Particles particles(poses);
  Clustering clustering;
  clustering.Assign(particles);
  return clustering.Clusters(particles, kMaxReportedClusters);
}

}  // namespace

Estimate EstimateOf(const LocalizerState& state, Diagnostics diagnostics, const Floors& floors,
                    const v1::Options& options) {
  const Posterior& posterior = state.posterior;
  const Health& health = state.health;
  // With no hypothesis the last pose follows the odometry, as the only guess there is.
  Estimate estimate{.stamp_s = state.estimate.stamp_s,
                    .map_from_base = state.estimate.map_from_base,
                    .covariance = state.estimate.covariance,
                    .jump_count = state.estimate.jump_count,
                    .findings = FindingsOf(state),
                    .floor = state.estimate.floor};
  diagnostics.hypothesis_count = posterior.hypotheses.size();
  diagnostics.particle_count = 0;
  for (const Hypothesis& hypothesis : posterior.hypotheses) {
    diagnostics.particle_count += ParticleCountOf(hypothesis, state, options);
  }
  if (!posterior.empty()) {
    const Hypothesis& leader = posterior.leader();
    const GaussianPose reported = Reported(leader, state, floors, options);
    estimate.jump_count +=
        estimate.map_from_base &&
        (leader.floor != estimate.floor || IsJump(*estimate.map_from_base, reported.mean));
    estimate.floor = leader.floor;
    estimate.map_from_base = reported.mean;
    estimate.covariance = reported.covariance;
    const Fit fit = state.checked && health.sighted() ? leader.fit : Fit{};
    if (state.checked && health.sighted()) {
      estimate.map_fit = state.has_lidar && fit.count > 0 ? fit.hit : health.explained_sightings;
    }
    diagnostics.blocked_fraction = fit.blocked;
    diagnostics.through_wall_fraction = fit.through_wall;
  }
  const WheelCheck& wheels = state.odometry.wheel_check;
  estimate.state = Judge(posterior, {.sigma_m = LargestSigma(estimate.covariance),
                                     .bound_m = options.tracking().bound_m(),
                                     .checked = state.checked,
                                     .sighted = health.sighted(),
                                     .was_sure = state.sure,
                                     .wheels_failed = wheels.overruled,
                                     .mount_contradicted = wheels.MountContradicts()});
  estimate.diagnostics = diagnostics;
  if (estimate.map_from_base && state.odometer.odom_from_base) {
    estimate.map_from_odom = *estimate.map_from_base * Inverse(*state.odometer.odom_from_base);
  }
  return estimate;
}

Belief BeliefOf(const LocalizerState& state, const Floors& floors, const v1::Options& options) {
  Belief belief{.estimate = state.estimate};
  const Posterior& posterior = state.posterior;
  if (posterior.empty()) return belief;

  belief.particles = ParticlesOnFloorOf(posterior.leader(), state, floors, options);

  // Given that the robot is at one of the places.
  std::vector<double> weights = Probabilities(posterior);
  const double total = std::reduce(weights.begin(), weights.end());
  for (double& weight : weights) weight = total > 0 ? weight / total : 1.0 / weights.size();
  const std::vector<Hypothesis>& all = posterior.hypotheses;
  const bool places_are_clusters = floors.UseSearch() && state.has_lidar;
  for (size_t i = 0; i < all.size(); ++i) {
    const size_t floor = all[i].floor;
    if (places_are_clusters) {
      const GaussianPose reported = Reported(all[i], state, floors, options);
      belief.clusters.push_back({weights[i], reported.mean, reported.covariance, floor});
    } else if (RankOnFloor(all, i) == 0) {
      double floor_weight = 0;
      for (size_t k = i; k < all.size(); ++k)
        floor_weight += all[k].floor == floor ? weights[k] : 0;
      for (Cluster cluster : i == 0
                                 ? ClustersOf(belief.particles)
                                 : ClustersOf(ParticlesOnFloorOf(all[i], state, floors, options))) {
        cluster.weight *= floor_weight;
        cluster.floor = floor;
        belief.clusters.push_back(cluster);
      }
    }
  }
  std::ranges::stable_sort(belief.clusters, std::greater(), &Cluster::weight);
  return belief;
}

Pose ReportedBase(const LocalizerState& state, const v1::Options& options) {
  if (!Aligns(state, options) || UndoesDelay(state, options)) return {};
  const double delay_s = LastDelay(state).value;
  return Integrate(state.odometry.lidars.VelocityOver(delay_s), -delay_s);
}

}  // namespace fleetloc
