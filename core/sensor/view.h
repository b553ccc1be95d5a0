#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/geometry/pose.h"
#include "core/sensor/beams.h"

namespace fleetloc {

// A scan with fewer beams shows only spots, as a ring of rangefinders does.
inline constexpr size_t kFewestBeamsOfSurfaces = 32;

// Patches of surface in the base frame, as parallel arrays that are padded with zero weights.
struct Patches {
  // Without the padding.
  size_t size = 0;
  const float* x_m = nullptr;
  const float* y_m = nullptr;
  // Of unit length and toward the lidar where the surface is flat, and else zero.
  const float* normal_x = nullptr;
  const float* normal_y = nullptr;
  const float* weights = nullptr;
};

// The beam to a patch, which stands for the stretch of the scan since the last such beam.
struct Sample {
  Beam beam;
  // From the last sample's end to this one's.
  float gap_m = 0;
  // How far its end lies from the straight walls that the samples before it have shown.
  float irregularity_m = 0;
  // See View::standing.
  float standing = 1;
  // Whether its scan shows only spots.
  bool spot = false;
};

// What the lidars see in one update: their returns, merged into patches of surface of about one
// size. A person next to the lidar then does not outvote the far walls, and the cost of an update
// hardly depends on the number of beams.
class View {
 public:
  // One scan of the beam set.
  struct Part {
    size_t beam_count = 0;
    // The base when the scan was really taken, as seen from the base at the stamp.
    Pose base_from_taken;
  };

  struct Settings {
    size_t max_samples = 0;
    // Brings each patch this much nearer to its lidar.
    double wall_depth_m = 0;
    // From 0 to 1: how far `patches` discounts what may be people.
    double crowding = 0;
  };

  // Allocates only to grow.
  void Assign(const BeamSet& beams, std::span<const Part> parts, const Settings& settings);

  // In the scans' order, each weighted by its number of returns.
  Patches patches() const { return Slice(0, beams_.size(), weights_); }
  // The same, each weighted by the chance that it stands still: what is small and near may be a
  // person. For one part, the arrays are not padded.
  Patches standing() const { return Slice(0, beams_.size(), standing_); }
  Patches standing(size_t part) const;
  // Spread evenly over the patches.
  std::span<const Sample> samples() const { return samples_; }

  // Whether there is enough to align, check or search by.
  bool usable() const { return beams_.size() >= 3; }
  // How many independent pieces of standing surface it shows.
  double IndependentCount() const;

  size_t MemoryBytes() const;

 private:
  Patches Slice(size_t first, size_t end, const std::vector<float>& weights) const;
  void MergeReturns(const BeamSet& beams, size_t first, size_t end);
  void FindFlats(size_t first, size_t end);
  void Place(size_t first, size_t end, const Pose& base_from_taken, const Settings& settings);
  void DrawSamples(size_t max_count, bool spots);

  // To each patch.
  std::vector<Beam> beams_;
  std::vector<float> x_m_;
  std::vector<float> y_m_;
  std::vector<float> normal_x_;
  std::vector<float> normal_y_;
  std::vector<float> weights_;
  std::vector<float> standing_;
  std::vector<size_t> part_ends_;
  std::vector<Sample> samples_;
};

}  // namespace fleetloc
