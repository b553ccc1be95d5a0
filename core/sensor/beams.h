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

  bool returned() const { return range_m < max_range_m; }
};

// All beams of one update's scans, freed of mounts, skew and faulty readings.
class BeamSet {
 public:
  struct Limits {
    double min_range_m = 0;
    double max_range_m = 0;
  };

  // `velocity` is the base's during the sweep. Allocates only to grow.
  void Assign(std::span<const Scan> scans, const Twist& velocity, const Limits& limits);

  // At most `max_count` of the usable beams, evenly spread over them.
  void SelectEvenly(size_t max_count, bool returns_only, std::vector<Beam>& selected) const;

  // The scans lie one after another, each padded to PaddedSize. A faulty reading and the padding
  // have a range of zero.
  Beam operator[](size_t i) const {
    return {start_x_m_[i], start_y_m_[i], end_x_m_[i], end_y_m_[i], ranges_m_[i], max_ranges_m_[i]};
  }

  size_t MemoryBytes() const { return 6 * ranges_m_.capacity() * sizeof(float); }

 private:
  std::vector<float> start_x_m_;
  std::vector<float> start_y_m_;
  std::vector<float> end_x_m_;
  std::vector<float> end_y_m_;
  std::vector<float> ranges_m_;
  std::vector<float> max_ranges_m_;
};

// The index of the `i`th of `kept` items spread evenly over `count`.
constexpr size_t SpreadIndex(size_t i, size_t kept, size_t count) {
  return (2 * i + 1) * count / (2 * kept);
}

}  // namespace fleetloc
