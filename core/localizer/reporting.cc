#include "core/localizer/reporting.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "fleetloc/v1/options.pb.h"

namespace fleetloc {
namespace {

// Each further cluster costs a pass over the particles.
constexpr size_t kMaxReportedClusters = 16;

// Alignment takes the map for the truth. A map's walls are off by part of a cell, which no number
// of scans averages away, and the worse the map fits, the further its errors pull the pose.
Covariance ReportedCovariance(const Hypothesis& hypothesis, const MapTables& map,
                              const v1::Options& options) {
  // The standard deviation of rounding to a cell.
  constexpr double kMapSigmaCells = 0.3;
  constexpr double kTypicalRangeM = 4;
  constexpr double kVariancePerMisfit = 100;
  constexpr float kHighestMisfit = 0.15F;
  const Covariance& own = hypothesis.map_from_base.covariance;
  if (!options.refinement().enabled() || !map.has_walls() || hypothesis.fit.count == 0) return own;
  const double sigma_m = kMapSigmaCells * map.walls().layout().resolution_m;
  const double widening =
      1 + kVariancePerMisfit * std::min(hypothesis.typical_misfit, kHighestMisfit);
  return widening * own + Covariance::FromSigmas(sigma_m, sigma_m / kTypicalRangeM);
}

void UpdateDiagnostics(const Contest& contest, Diagnostics& diagnostics) {
  diagnostics = {.searched = diagnostics.searched,
                 .hypothesis_count = static_cast<uint32_t>(contest.hypotheses.size()),
                 .odometry_jumped = diagnostics.odometry_jumped};
  if (contest.empty()) return;
  for (const Hypothesis& hypothesis : contest.hypotheses) {
    diagnostics.particle_count += hypothesis.filter.particles().size;
  }
  const Hypothesis& leader = contest.leader();
  const FilterReport& report = leader.filter.report();
  diagnostics.filter_updated = leader.filter_updated;
  diagnostics.effective_sample_size = report.effective_sample_size;
  diagnostics.distinct_particles = report.distinct_particles;
  diagnostics.log_evidence = report.log_evidence;
  diagnostics.injection_rate = report.injection_rate;
  diagnostics.resampled = report.resampled;
  diagnostics.blocked_fraction = leader.fit.blocked;
  diagnostics.through_wall_fraction = leader.fit.through_wall;
}

// Appends the particles as they stand now, with the motion that the gate has held back.
void AppendParticles(const Hypothesis& hypothesis, double weight, WeightedPoses& all) {
  const Particles& particles = hypothesis.filter.particles();
  const bool behind = hypothesis.unapplied != Pose{};
  for (size_t i = 0; i < particles.size; ++i) {
    const Pose pose = behind ? particles.poses()[i] * hypothesis.unapplied : particles.poses()[i];
    all.x_m.push_back(pose.x_m - all.origin.x_m);
    all.y_m.push_back(pose.y_m - all.origin.y_m);
    all.yaw_rad.push_back(pose.yaw_rad);
    all.weights.push_back(weight * particles.weights[i]);
  }
}

}  // namespace

void UpdateEstimate(LocalizerState& state, const MapTables& map, const v1::Options& options) {
  Estimate& estimate = state.estimate;
  Contest& contest = state.contest;
  estimate.state = state.monitor.Judge(contest);
  if (estimate.state == State::kTracking) state.region.reset();

  UpdateDiagnostics(contest, estimate.diagnostics);
  estimate.map_fit = 0;

  // With no hypothesis the last pose follows the odometry, as the only guess there is.
  if (!contest.empty()) {
    const Hypothesis& leader = contest.leader();
    const Pose& pose = leader.map_from_base.mean;
    if (estimate.map_from_base && IsJump(*estimate.map_from_base, pose)) ++estimate.jump_count;
    estimate.map_from_base = pose;
    estimate.covariance = ReportedCovariance(leader, map, options);
    if (leader.weighed_before)
      estimate.map_fit = leader.fit.count > 0 ? leader.fit.hit : leader.explained_sightings;
  }
  estimate.map_from_odom.reset();
  if (estimate.map_from_base && state.odometer.odom_from_base) {
    estimate.map_from_odom = *estimate.map_from_base * Inverse(*state.odometer.odom_from_base);
  }
}

Belief BeliefOf(const LocalizerState& state, const MapTables& map, const v1::Options& options) {
  Belief belief{.estimate = state.estimate};
  const Contest& contest = state.contest;
  if (contest.empty()) return belief;

  const std::vector<double> weights = contest.Weights();
  belief.particles.origin = contest.leader().filter.particles().origin;
  for (size_t i = 0; i < weights.size(); ++i) {
    const Hypothesis& hypothesis = contest.hypotheses[i];
    AppendParticles(hypothesis, weights[i], belief.particles);
    belief.clusters.push_back(
        {weights[i], hypothesis.map_from_base.mean, ReportedCovariance(hypothesis, map, options)});
  }
  if (UsesSearch(options, map) && state.monitor.has_lidar) {
    std::ranges::stable_sort(belief.clusters, std::greater(), &Cluster::weight);
  } else {
    const Particles particles(belief.particles);
    Clustering clustering;
    clustering.Assign(particles);
    belief.clusters = clustering.Clusters(particles, kMaxReportedClusters);
  }
  return belief;
}

}  // namespace fleetloc
