#include "tests/bag_writer/clouds.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>
#include <random>

namespace fleetloc::test {
namespace {

Xyz Turned(Xyz vector, const Xyz& roll_pitch_yaw_rad) {
  for (int axis = 0; axis < 3; ++axis) {
    double& a = vector[(axis + 1) % 3];
    double& b = vector[(axis + 2) % 3];
    const double cos = std::cos(roll_pitch_yaw_rad[axis]), sin = std::sin(roll_pitch_yaw_rad[axis]);
    std::tie(a, b) = std::pair(cos * a - sin * b, sin * a + cos * b);
  }
  return vector;
}

double RangeTo(const Box& box, const Xyz& from_m, const Xyz& direction) {
  double enters_m = -HUGE_VAL;
  double leaves_m = HUGE_VAL;
  for (int axis = 0; axis < 3; ++axis) {
    const double a_m = (box.min_m[axis] - from_m[axis]) / direction[axis];
    const double b_m = (box.max_m[axis] - from_m[axis]) / direction[axis];
    enters_m = std::max(enters_m, std::min(a_m, b_m));
    leaves_m = std::min(leaves_m, std::max(a_m, b_m));
  }
  if (leaves_m < std::max(enters_m, 0.0)) return HUGE_VAL;
  return enters_m > 0 ? enters_m : leaves_m;
}

template <typename Number>
void Store(double value, bool big_endian, char* to) {
  const auto number = static_cast<Number>(std::is_integral_v<Number> ? std::round(value) : value);
  std::memcpy(to, &number, sizeof(number));
  if (big_endian) std::reverse(to, to + sizeof(number));
}

double ValueOf(const RosField& field, const SeenPoint& point, double stamp_s,
               const CloudFormat& format) {
  if (field.name == "x" || field.name == "y" || field.name == "z") {
    const double value_m = point.position_m[field.name[0] - 'x'];
    return std::isnan(value_m) && format.zero_for_no_return ? 0 : value_m;
  }
  if (field.name == "intensity" || field.name == "reflectivity") return point.intensity;
  if (field.name[0] != 't' || field.type == RosField::kUint8) return 0;
  return (point.after_s + (format.absolute_times ? stamp_s : 0)) / format.time_unit_s;
}

CloudFormat PositionsAnd(const std::vector<RosField>& more, uint32_t point_step) {
  CloudFormat format = {{{"x", 0}, {"y", 4}, {"z", 8}}, point_step};
  format.fields.insert(format.fields.end(), more.begin(), more.end());
  return format;
}

}  // namespace

std::vector<Ray> SpinningRays(int rings, int columns, double lowest_deg, double highest_deg) {
  std::vector<Ray> rays;
  for (int ring = 0; ring < rings; ++ring) {
    const double up_deg = std::lerp(lowest_deg, highest_deg, ring / std::max(rings - 1.0, 1.0));
    for (int column = 0; column < columns; ++column) {
      const double turns = (column + 0.3) / columns;
      rays.push_back(
          {Turned({1, 0, 0}, {0, -up_deg * std::numbers::pi / 180, -2 * std::numbers::pi * turns}),
           0.1 * column / columns});
    }
  }
  return rays;
}

std::vector<Ray> CameraRays(int rows, int columns) {
  std::vector<Ray> rays;
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      const double right = (2.0 * column + 1 - columns) / columns;
      const double down = (2.0 * row + 1 - rows) / columns;
      const double length = std::hypot(right, down, 1.0);
      rays.push_back({{right / length, down / length, 1 / length}});
    }
  }
  return rays;
}

std::vector<SeenPoint> Look(const std::vector<Box>& world, const std::vector<Ray>& rays,
                            const std::function<RosPose(double after_s)>& sensor_at,
                            double noise_m) {
  constexpr double kReachM = 100;
  std::seed_seq seed = {rays.size()};
  std::mt19937 random(seed);
  std::normal_distribution<double> noise;
  std::vector<SeenPoint> points;
  for (const Ray& ray : rays) {
    const RosPose sensor = sensor_at(ray.after_s);
    const Xyz direction = Turned(ray.direction, sensor.roll_pitch_yaw_rad);
    SeenPoint& point = points.emplace_back(SeenPoint{.after_s = ray.after_s});
    double range_m = kReachM;
    for (const Box& box : world) {
      const double to_box_m = RangeTo(box, sensor.position_m, direction);
      if (to_box_m >= range_m) continue;
      range_m = to_box_m;
      point.intensity = box.intensity;
    }
    range_m = range_m < kReachM ? range_m + noise_m * noise(random) : NAN;
    for (int axis = 0; axis < 3; ++axis) point.position_m[axis] = range_m * ray.direction[axis];
  }
  return points;
}

CloudFormat CloudFormat::PositionsOnly() { return PositionsAnd({}, 16); }

CloudFormat CloudFormat::Velodyne() {
  return PositionsAnd({{"intensity", 12}, {"ring", 16, RosField::kUint16}, {"time", 18}}, 22);
}

CloudFormat CloudFormat::Ouster() {
  CloudFormat format = PositionsAnd({{"intensity", 16},
                                     {"t", 20, RosField::kUint32},
                                     {"reflectivity", 24, RosField::kUint16},
                                     {"ring", 26, RosField::kUint16},
                                     {"ambient", 28, RosField::kUint16},
                                     {"range", 32, RosField::kUint32}},
                                    48);
  format.time_unit_s = 1e-9;
  format.zero_for_no_return = true;
  return format;
}

CloudFormat CloudFormat::Hesai() {
  CloudFormat format = PositionsAnd(
      {{"intensity", 12}, {"ring", 16, RosField::kUint16}, {"timestamp", 18, RosField::kFloat64}},
      26);
  format.absolute_times = true;
  return format;
}

CloudFormat CloudFormat::Livox() {
  CloudFormat format = Hesai();
  format.fields[4] = {"tag", 16, RosField::kUint8};
  format.fields.push_back({"line", 17, RosField::kUint8});
  format.time_unit_s = 1e-9;
  format.zero_for_no_return = true;
  return format;
}

RosCloud PackCloud(double stamp_s, const std::vector<SeenPoint>& points, const CloudFormat& format,
                   uint32_t rows) {
  constexpr std::array kStores = {Store<int8_t>,  Store<uint8_t>,  Store<int16_t>, Store<uint16_t>,
                                  Store<int32_t>, Store<uint32_t>, Store<float>,   Store<double>,
                                  Store<int64_t>, Store<uint64_t>};
  RosCloud cloud = {.stamp_s = stamp_s,
                    .height = rows,
                    .width = static_cast<uint32_t>(points.size() / rows),
                    .fields = format.fields,
                    .big_endian = format.big_endian,
                    .point_step = format.point_step};
  cloud.row_step = cloud.width * cloud.point_step + format.row_padding;
  cloud.data.assign(size_t{rows} * cloud.row_step, '\x42');
  for (size_t i = 0; i < points.size(); ++i) {
    char* point =
        &cloud.data[i / cloud.width * cloud.row_step + i % cloud.width * cloud.point_step];
    for (const RosField& field : format.fields) {
      kStores[field.type - 1](ValueOf(field, points[i], stamp_s, format), format.big_endian,
                              point + field.offset);
    }
  }
  return cloud;
}

}  // namespace fleetloc::test
