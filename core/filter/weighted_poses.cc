#include "core/filter/weighted_poses.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "core/filter/particles.h"
#include "core/filter/resampling.h"
#include "core/filter/weights.h"

namespace fleetloc {

GaussianPose MeanAndCovariance(const WeightedPoses& particles) {
  const Particles padded(particles);
  return WeightedMoments(padded.poses(), padded.weights.data());
}

double ProbabilityOf(const WeightedPoses& particles, const Region& region) {
  double probability = 0;
  for (size_t i = 0; i < particles.size(); ++i) {
    if (region.Contains(particles.pose(i))) probability += particles.weights[i];
  }
  return probability;
}

std::vector<HistogramBin> Histogram(const WeightedPoses& particles, double bin_m) {
  const auto index = [&](double coordinate_m) {
    return static_cast<int>(std::clamp(std::floor(coordinate_m / bin_m), -2e9, 2e9));
  };
  std::map<std::pair<int, int>, double> weights;
  for (size_t i = 0; i < particles.size(); ++i) {
    if (particles.weights[i] == 0) continue;
    const Pose pose = particles.pose(i);
    weights[{index(pose.y_m), index(pose.x_m)}] += particles.weights[i];
  }
  std::vector<HistogramBin> bins;
  bins.reserve(weights.size());
  for (const auto& [place, weight] : weights) bins.push_back({place.second, place.first, weight});
  return bins;
}

WeightedPoses Thin(const WeightedPoses& particles, size_t max_count) {
  if (particles.size() <= max_count) return particles;
  std::vector<uint32_t> parents(max_count);
  ResampleSystematic(particles.weights, 0.5, parents);
  WeightedPoses thinned{.origin = particles.origin};
  for (const uint32_t parent : parents) {
    thinned.x_m.push_back(particles.x_m[parent]);
    thinned.y_m.push_back(particles.y_m[parent]);
    thinned.yaw_rad.push_back(particles.yaw_rad[parent]);
    thinned.weights.push_back(1.0F / max_count);
  }
  return thinned;
}

}  // namespace fleetloc
