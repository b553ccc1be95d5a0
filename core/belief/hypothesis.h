#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "core/filter/particle_filter.h"
#include "core/geometry/pose.h"
#include "core/sensor/scan_fit.h"

namespace fleetloc {

// A particle filter that lasts from one update to the next.
struct Cloud {
  ParticleFilter filter;
  // Motion that the particles have yet to make.
  Pose unapplied;
};

// One place where the robot may be. Its weight is the logarithm of its odds against "elsewhere".
struct Hypothesis {
  // The last views count in full, so a robot that stands still can be found.
  double log_odds() const { return log_prior + RecentEvidence(); }
  // Of the last view of each lidar. One may scan at a height that the map does not show, so it can
  // take only a little from what another has for the pose.
  double RecentEvidence() const;

  // Floors need not share a frame, so poses on different ones cannot be compared.
  size_t floor = 0;
  GaussianPose map_from_base;
  // From all that came before those views.
  double log_prior = 0;
  double evidence = 0;
  std::optional<double> other_lidar_evidence;
  Fit fit;
  // Present if particles carry the belief. The Gaussian is then that of their heaviest cluster.
  std::optional<Cloud> cloud;
};

// How many of the hypotheses before `all[index]` are on its floor.
size_t RankOnFloor(std::span<const Hypothesis> all, size_t index);

// A place is as large as the basin from which alignment finds it.
inline constexpr Covariance kPlace = Covariance::FromSigmas(0.12, 0.04);

// A belief no wider than this is sharp: alignment alone finds the pose from it.
inline constexpr double kSharpSigmaM = 0.15;
inline constexpr double kSharpSigmaRad = 0.05;

// The logarithm of the number of places that a belief of this covariance spreads over; about 0 if
// it is sharp.
double LogPlaceCount(const Covariance& covariance);

// The squared Mahalanobis distance, with the belief widened by the size of a place.
double DistanceSq(const GaussianPose& belief, const Pose& pose);

// Whether `pose` lies in the belief's 99 % ellipsoid.
inline bool Covers(const GaussianPose& belief, const Pose& pose) {
  return DistanceSq(belief, pose) < 11.3;
}

}  // namespace fleetloc
