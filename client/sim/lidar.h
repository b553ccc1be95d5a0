#pragma once

#include <numbers>
#include <vector>

#include "core/base/random.h"
#include "core/map/floor_plan.h"
#include "core/sensor/observation.h"

namespace fleetloc::sim {

struct LidarConfig {
  // Spread evenly over the field of view, which is centred on the sensor's x axis.
  int beams = 360;
  // Negative for a clockwise scanner.
  double field_of_view_rad = 2 * std::numbers::pi;
  double range_max_m = 10;
  double range_sigma_m = 0.02;
  // The shares of readings that end early, that never return, and that are any range at all.
  double short_share = 0.01;
  double missing_share = 0.01;
  double random_share = 0.005;
  Mount mount;
  // From the first beam to the first of the next sweep, while the robot drives on. Zero: at once.
  double sweep_s = 0;
};

// What hides the walls from a lidar.
struct Obstruction {
  // The share of the beams that end on people, who mill about within 3 m of the robot.
  double crowd_share = 0;
  // No beam returns.
  bool blind = false;
};

// A planar lidar among walls of unbounded height.
class Lidar {
 public:
  Lidar(const LidarConfig& config, Random random);

  // The scan's ranges last until the next sweep.
  Scan Sweep(const IndexedFloorPlan& walls, const Pose& map_from_base, const Twist& velocity,
             const Obstruction& obstruction);

 private:
  // A beam seen from above, in the base frame.
  struct Beam {
    Point direction;
    // Metres over the floor for each metre along the beam: below 1 on a tilted mount.
    double level = 1;
  };

  void CastAtWalls(const IndexedFloorPlan& walls, const Pose& map_from_base, const Twist& velocity);
  void BlockByPeople(double share);
  Point NewPerson();
  float Measure(double range_m);

  LidarConfig config_;
  Random random_;
  Scan scan_;
  std::vector<Beam> beams_;
  // Relative to the sensor.
  std::vector<Point> people_;
  std::vector<float> ranges_m_;
};

}  // namespace fleetloc::sim
