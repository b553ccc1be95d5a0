#pragma once

#include <Eigen/Core>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "client/calibrate/hops.h"

// The numbers that are fitted, and what one hop says of them.
namespace fleetloc::calibrate {

// The wheels' come first, and then each lidar's.
using Unknowns = Eigen::VectorXd;
enum WheelUnknown : uint8_t { kScale, kTurnScale, kVeer, kWheelUnknowns };
enum LidarUnknown : uint8_t { kX, kY, kYaw, kDelay, kLidarUnknowns };

inline Eigen::Index IndexOf(size_t lidar, LidarUnknown unknown) {
  return static_cast<Eigen::Index>(kWheelUnknowns + kLidarUnknowns * lidar + unknown);
}

// Motions are forward, left and turn, in the frame halfway through the turn. An error in the turn
// then leaves the other two alone.
Eigen::Vector3d ByWheels(const Hop& hop);
// Absent where a track does not reach.
std::optional<Eigen::Vector3d> ByLidars(const Drive& drive, const Hop& hop,
                                        const Unknowns& unknowns);

// What the wheels report beyond what they should, for this true motion.
Eigen::Vector3d Residual(const Hop& hop, const Eigen::Vector3d& by_lidars,
                         const Unknowns& unknowns);

// One hop's residual, and its slopes in the unknowns that it depends on.
struct Equation {
  static constexpr int kMostTerms = kWheelUnknowns + 2 * kLidarUnknowns;

  Eigen::Vector3d residual;
  // What the scans themselves leave open.
  Eigen::Vector3d variance;
  Eigen::Matrix<Eigen::Index, Eigen::Dynamic, 1, 0, kMostTerms> indices;
  Eigen::Matrix<double, 3, Eigen::Dynamic, 0, 3, kMostTerms> slopes;
};

std::optional<Equation> Linearize(const Drive& drive, const Hop& hop, const Unknowns& unknowns);

}  // namespace fleetloc::calibrate
