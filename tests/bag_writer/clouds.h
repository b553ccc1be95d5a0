#pragma once

#include <array>
#include <functional>
#include <vector>

#include "tests/bag_writer/ros_messages.h"

// Point clouds for tests: a world of boxes, sensors that look at it, and their drivers' layouts.
namespace fleetloc::test {

using Xyz = std::array<double, 3>;

// Solid, but a ray that starts inside meets its walls. So a room is a box too.
struct Box {
  Xyz min_m;
  Xyz max_m;
  double intensity = 10;
};

struct Ray {
  // Of unit length, in the sensor's frame.
  Xyz direction;
  double after_s = 0;
};

// A spinning lidar, row by row, whose rings are spread evenly. A turn takes 0.1 s.
std::vector<Ray> SpinningRays(int rings, int columns, double lowest_deg, double highest_deg);
// A depth camera with a view of 90 degrees, in its optical frame: z is ahead and y down.
std::vector<Ray> CameraRays(int rows, int columns);

struct SeenPoint {
  // In the sensor's frame; NaN without a return.
  Xyz position_m;
  double intensity = 0;
  double after_s = 0;
};

// `sensor_at` gives the sensor's pose in the world at a ray's time.
std::vector<SeenPoint> Look(const std::vector<Box>& world, const std::vector<Ray>& rays,
                            const std::function<RosPose(double after_s)>& sensor_at,
                            double noise_m = 0);

struct CloudFormat {
  static CloudFormat Velodyne();
  static CloudFormat Ouster();
  static CloudFormat Hesai();
  static CloudFormat Livox();
  static CloudFormat PositionsOnly();

  // Those whose name begins with "t" and that are longer than a byte get the time.
  std::vector<RosField> fields;
  uint32_t point_step = 0;
  double time_unit_s = 1;
  bool absolute_times = false;
  bool zero_for_no_return = false;
  bool big_endian = false;
  uint32_t row_padding = 0;
};

RosCloud PackCloud(double stamp_s, const std::vector<SeenPoint>& points, const CloudFormat& format,
                   uint32_t rows = 1);

}  // namespace fleetloc::test
