#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/geometry/pose.h"
#include "core/registration/descent.h"
#include "core/sensor/view.h"

namespace fleetloc {

// The surfaces that a robot has seen over its last few metres, in a local frame that drifts slowly.
// Holding a view against them needs no map.
class RecentSurfaces {
 public:
  static constexpr size_t kCapacity = 2048;
  // How far from the local frame's origin the base may be.
  static constexpr double kReachM = 1000;

  // A point of a surface.
  struct Surfel {
    float x_m = 0;
    float y_m = 0;
    // How many views have shown it, and the number of the last one, which wraps around.
    uint16_t sightings = 0;
    uint16_t last_view = 0;
    // The side from which it was seen, in hundredths; zero if it is not flat.
    int8_t normal_x = 0;
    int8_t normal_y = 0;
  };

  RecentSurfaces() = default;
  // Takes what the two accessors returned. The surfels must be finite and fit the capacity.
  RecentSurfaces(std::span<const Surfel> surfels, uint32_t view_count);

  std::span<const Surfel> surfels() const { return std::span(surfels_).subspan(1); }
  uint32_t view_count() const { return view_count_; }
  bool empty() const { return view_count_ == 0; }

  // See Descend; the pose is local_from_base. Call it only if this is not empty.
  Alignment Align(const Patches& patches, const GaussianPose& prior) const;

  // Remembers a view, and forgets what the last few have not shown. Returns how many of its patches
  // were near a surface that it had.
  size_t Add(const Patches& patches, const Pose& local_from_base);

  size_t MemoryBytes() const;

 private:
  class Matches;

  // The index of the nearest surfel within a cell or two, or 0.
  uint16_t Nearest(float x_m, float y_m) const;
  void Forget(size_t needed_room);
  void Index();

  // The first stands for none, and is far from everything.
  std::vector<Surfel> surfels_ = {{.x_m = 1e6}};
  // From a hash of the cell to the one surfel in it.
  std::vector<uint16_t> slots_;
  uint32_t view_count_ = 0;
};

}  // namespace fleetloc
