#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/geometry/pose_span.h"
#include "core/map/distance_field.h"
#include "core/sensor/beams.h"

namespace fleetloc {
namespace v1 {
class ScanOptions;
}

// The density of a beam's end point at a distance from the nearest obstacle.
struct EndPointDensity {
  static EndPointDensity From(const v1::ScanOptions& options);

  double operator()(double distance_m) const;
  auto operator<=>(const EndPointDensity&) const = default;

  double peak = 0;
  double floor = 0;
  double sigma_m = 0;
  double max_distance_m = 0;
};

// Scores scan end points by their distance to the nearest obstacle (Probabilistic Robotics, section
// 6.4). Cheaper than ray casting, but blind to walls that a beam passes through.
//
// The table holds a byte a cell: 255 even steps of log-density below the peak, down to the floor
// or by 25 at most, whichever is less.
//
// Immutable: robots on the same map share one across threads.
class LikelihoodField {
 public:
  // Linear in the cell count. `distances` must outlive this.
  LikelihoodField(const DistanceField& distances, const EndPointDensity& density,
                  const Executor& executor = SerialExecutor());

  const EndPointDensity& density() const { return density_; }

  // Adds `exponent` times the beams' log-likelihood at each pose to its entry in `log_likelihoods`,
  // which is padded like the poses. End points off the map count as random readings.
  void AddLogLikelihoods(std::span<const Beam> beams, double exponent, PoseSpan map_from_base,
                         float* log_likelihoods) const;

 private:
  const DistanceField& distances_;
  EndPointDensity density_;
  double log_peak_ = 0;
  double log_step_ = 0;
  std::unique_ptr<uint8_t[]> steps_below_peak_;
};

// Drops the beams that few of the poses explain, such as those that end on people, unless that is
// nearly all of them. The options' skip_ fields give the thresholds.
void SkipUnexplainedBeams(const DistanceField& distances, const v1::ScanOptions& options,
                          PoseSpan map_from_base, std::vector<Beam>& beams);

}  // namespace fleetloc
