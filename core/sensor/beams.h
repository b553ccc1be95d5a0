#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/geometry/pose.h"
#include "core/sensor/observation.h"

namespace fleetloc {

// One beam, projected onto the floor, in the base frame at the update's stamp.
struct Beam {
  float start_x_m = 0;
  float start_y_m = 0;
  float end_x_m = 0;
  float end_y_m = 0;
  // A beam without a return has its sensor's maximum.
  float range_m = 0;
  float max_range_m = 0;
  // From 0 to 1: how much it tells that its neighbour does not.
  float independence = 1;

  bool returned() const { return range_m < max_range_m; }
};

// End points in the base frame as parallel arrays, padded with zero weights.
struct WeightedPoints {
  std::span<const float> x_m;
  std::span<const float> y_m;
  std::span<const float> weights;
};

// All beams of one update's scans, freed of mounts, skew and faulty readings.
class BeamSet {
 public:
  struct Limits {
    double min_range_m = 0;
    double max_range_m = 0;
    // Returns nearer than about this are likely to be of people, and count for less.
    double crowd_range_m = 0;
  };

  // `velocity` is the base's during the sweep. Allocates only to grow.
  void Assign(std::span<const Scan> scans, const Twist& velocity, const Limits& limits);

  // Every return. One counts less the nearer it is, since near beams crowd on the same spot.
  WeightedPoints points() const { return {end_x_m_, end_y_m_, weights_}; }

  // At most `max_count` of the usable beams, evenly spread over them.
  void SelectEvenly(size_t max_count, bool returns_only, std::vector<Beam>& selected) const;

  // Returns whose ends lie apart, at most `max_count`. Each is then about one independent piece of
  // evidence, and a person next to the lidar no longer outvotes the far walls.
  void SelectDistinct(size_t max_count, std::vector<Beam>& selected) const;

  size_t MemoryBytes() const { return 7 * ranges_m_.capacity() * sizeof(float); }

 private:
  Beam At(size_t i) const {
    return {start_x_m_[i], start_y_m_[i], end_x_m_[i], end_y_m_[i], ranges_m_[i], max_ranges_m_[i]};
  }
  bool IsSpike(size_t i) const;
  float Trust(float range_m) const;

  std::vector<float> start_x_m_;
  std::vector<float> start_y_m_;
  std::vector<float> end_x_m_;
  std::vector<float> end_y_m_;
  // Zero for faulty readings and padding.
  std::vector<float> ranges_m_;
  std::vector<float> max_ranges_m_;
  std::vector<float> weights_;
  float crowd_range_m_ = 0;
};

// Keeps at most `max_count` beams, evenly spread.
void ThinEvenly(size_t max_count, std::vector<Beam>& beams);

}  // namespace fleetloc
