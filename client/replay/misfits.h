#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "fleetloc/v1/belief.pb.h"

namespace fleetloc::replay {

// A place, a few metres across, from which the map explained less than half of the view.
struct Misfit {
  enum class Cause { kThroughWalls, kBlocked, kUnmapped };

  // Where most of the rest of the view ended.
  Cause cause() const;

  std::string map;
  // Since the log began.
  double first_s = 0;
  // Over all visits.
  double duration_s = 0;
  // Means over that time. The position is the robot's, in the map frame.
  double x_m = 0;
  double y_m = 0;
  double map_fit = 0;
  double through_wall_fraction = 0;
  double blocked_fraction = 0;
};

// Finds where a map fits badly, in constant memory.
class Misfits {
 public:
  // With more places, the one with the shortest duration is forgotten.
  static constexpr size_t kMaxPlaces = 256;

  // The estimate's pose must be credible and its fit measured. It stands for `duration_s`.
  void Add(const v1::Estimate& estimate, double time_s, double duration_s);

  // Longest first, without those that a passer-by could explain.
  std::vector<Misfit> List() const;

 private:
  std::vector<Misfit> places_;
};

}  // namespace fleetloc::replay
