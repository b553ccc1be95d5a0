#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/odometry/lidars.h"
#include "core/sensor/beams.h"
#include "core/sensor/glints.h"
#include "core/sensor/view.h"

namespace fleetloc {
namespace v1 {
class Options;
}

// What one update's scans show, whichever map they are held against.
class Scans {
 public:
  // `settings` gets its number of samples here. Leaves no glints.
  void Assign(const Sweeps& sweeps, const Twist& velocity, View::Settings settings,
              const v1::Options& options);

  // Finds the glints in the scans that were just assigned, and teaches each lidar its brightness.
  void AssignGlints(const Sweeps& sweeps, Lidars& lidars);

  const BeamSet& beams() const { return beams_; }
  const View& view() const { return view_; }
  std::span<const Glint> glints() const { return glints_; }

  // Enough returns for a picture.
  std::vector<Sample> SamplesToShow() const;

  size_t MemoryBytes() const { return beams_.MemoryBytes() + view_.MemoryBytes(); }

 private:
  BeamSet beams_;
  Pose base_from_taken_;
  View view_;
  std::vector<Glint> glints_;
};

}  // namespace fleetloc
