#pragma once

#include <cstddef>
#include <vector>

#include "core/geometry/pose.h"
#include "core/geometry/region.h"

namespace fleetloc {

// A copy of particles, for readers. The weights sum to 1.
struct WeightedPoses {
  Point origin;
  std::vector<float> x_m;
  std::vector<float> y_m;
  std::vector<float> yaw_rad;
  std::vector<float> weights;

  size_t size() const { return weights.size(); }
  Pose pose(size_t i) const { return {origin.x_m + x_m[i], origin.y_m + y_m[i], yaw_rad[i]}; }
};

// The particles after each step of one filter update.
struct Stages {
  WeightedPoses predicted;
  WeightedPoses weighted;
  WeightedPoses resampled;
};

// Bin (i, j) starts at (i, j) times the bins' side.
struct HistogramBin {
  int i = 0;
  int j = 0;
  double weight = 0;
};

// Headings are averaged on the circle. `particles` must not be empty.
GaussianPose MeanAndCovariance(const WeightedPoses& particles);

double ProbabilityOf(const WeightedPoses& particles, const Region& region);

// The bins that hold weight, ordered by j and then i.
std::vector<HistogramBin> Histogram(const WeightedPoses& particles, double bin_m);

// `particles` if they are at most `max_count`, else that many drawn in proportion to weight.
WeightedPoses Thin(const WeightedPoses& particles, size_t max_count);

}  // namespace fleetloc
