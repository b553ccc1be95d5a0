#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "client/formats/ros/messages.h"

// sensor_msgs/PointCloud2, whose message states how its points are laid out.
namespace fleetloc::formats {

// A depth camera of 2,048 by 1,536 pixels sends 96 MiB, and a lidar of 128 by 2,048 points 12 MiB.
inline constexpr size_t kMaxCloudBytes = size_t{128} << 20;
inline constexpr size_t kMaxCloudPoints = size_t{1} << 22;
// Larger clouds are thinned evenly, since more points give no better scan.
inline constexpr size_t kMaxKeptPoints = size_t{1} << 19;

// Where the points of a message are. Every field lies within a point, and every point within
// `data`.
struct CloudLayout {
  struct Field {
    uint32_t offset = 0;
    // A constant of sensor_msgs/PointField.
    uint8_t type = 0;
  };

  size_t point_count() const { return size_t{width} * height; }

  uint32_t width = 0;
  uint32_t height = 0;
  uint32_t point_step = 0;
  size_t row_step = 0;
  bool big_endian = false;
  // Only a cloud without points may lack the first three.
  std::optional<Field> x, y, z, intensity, time;
  // Borrowed from the message.
  absl::string_view data;
};

// `reader` is just past the header. The error says what is wrong with the cloud.
absl::StatusOr<CloudLayout> ReadCloudLayout(WireReader& reader);

// In seconds after the stamp. `start_s` is negative if a driver stamps the end.
struct SweepTimes {
  double start_s = 0;
  double end_s = 0;
};

// Only the returns, in parallel arrays: all are finite, and none is at the origin.
struct PointCloud {
  static constexpr size_t kPointBytes = 5 * sizeof(float);

  size_t size() const { return x_m.size(); }
  void Resize(size_t size) {
    for (std::vector<float>* array : {&x_m, &y_m, &z_m, &intensities, &phases}) array->resize(size);
  }

  // In the frame of its message.
  std::vector<float> x_m, y_m, z_m;
  std::vector<float> intensities;
  // When each was measured, from 0 at the start of the sweep to 1 at its end.
  std::vector<float> phases;
  // Absent if the points have no times that make sense; their phases are then zero.
  std::optional<SweepTimes> sweep;
};

PointCloud DecodePoints(const CloudLayout& layout, double stamp_s);

}  // namespace fleetloc::formats
