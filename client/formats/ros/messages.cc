#include "client/formats/ros/messages.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <functional>

#include "absl/strings/strip.h"
#include "client/formats/io/plausible.h"
#include "core/map/occupancy_grid.h"
#include "proto/convert.h"

namespace fleetloc::formats {
namespace {

// Drivers fill in what they do not know with zero, infinity or NaN.
float WithinOrZero(float value, float min, float max) {
  return value >= min && value <= max ? value : 0;
}

// The number that was typed: 0.05F gives 0.05, and not 0.0500000007.
double AsTyped(float value) {
  char text[32];
  double typed = value;
  std::from_chars(text, std::to_chars(std::begin(text), std::end(text), value).ptr, typed);
  return typed;
}

StampedTransform ReadStampedTransform(WireReader& reader) {
  return {.header = ReadHeader(reader),
          .child = FrameName(reader.String()),
          .parent_from_child = ReadTransform(reader)};
}

// What comes before the ranges, with one echo or several.
struct ScanStart {
  Header header;
  float angle_min_rad = 0;
  float angle_increment_rad = 0;
  float time_increment_s = 0;
  float range_min_m = 0;
  float range_max_m = 0;
};

ScanStart ReadScanStart(WireReader& reader) {
  ScanStart start = {.header = ReadHeader(reader), .angle_min_rad = reader.Read<float>()};
  reader.Read<float>();  // angle_max, on which drivers disagree
  start.angle_increment_rad = reader.Read<float>();
  start.time_increment_s = reader.Read<float>();
  reader.Read<float>();  // scan_time
  start.range_min_m = WithinOrZero(reader.Read<float>(), 0, kMaxRangeMetres);
  start.range_max_m = WithinOrZero(reader.Read<float>(),
                                   std::nextafter(start.range_min_m, INFINITY), kMaxRangeMetres);
  return start;
}

std::vector<float> ReadFloats(WireReader& reader) {
  std::vector<float> values(reader.Count(sizeof(float)));
  for (float& value : values) value = reader.Read<float>();
  return values;
}

LaserScan MakeLaserScan(const ScanStart& start, const std::vector<float>& ranges_m,
                        std::vector<float> intensities) {
  LaserScan message{.header = start.header};
  if (ranges_m.size() > kMaxBeams ||
      !IsPlausibleSweep(start.angle_min_rad, start.angle_increment_rad)) {
    return message;
  }
  v1::Scan& scan = message.scan.emplace();
  scan.set_angle_min_rad(start.angle_min_rad);
  scan.set_angle_increment_rad(start.angle_increment_rad);
  const float longest_increment_s =
      kMaxSweepSeconds / static_cast<float>(std::max<size_t>(ranges_m.size(), 1));
  scan.set_time_increment_s(
      WithinOrZero(start.time_increment_s, -longest_increment_s, longest_increment_s));
  scan.set_range_min_m(start.range_min_m);
  scan.set_range_max_m(start.range_max_m);
  scan.mutable_ranges_m()->Assign(ranges_m.begin(), ranges_m.end());

  // Intensities that are all the same say nothing, and are not worth sending.
  std::ranges::replace_if(intensities, [](float value) { return !std::isfinite(value); }, 0);
  if (intensities.size() == ranges_m.size() &&
      std::ranges::adjacent_find(intensities, std::not_equal_to()) != intensities.end()) {
    scan.mutable_intensities()->Assign(intensities.begin(), intensities.end());
  }
  return message;
}

}  // namespace

std::string FrameName(absl::string_view frame_id) {
  constexpr size_t kMaxFrameBytes = 256;
  return std::string(absl::StripPrefix(frame_id, "/").substr(0, kMaxFrameBytes));
}

double ReadTime(WireReader& reader) {
  const double seconds =
      reader.encoding() == Encoding::kCdr ? reader.Read<int32_t>() * 1.0 : reader.Read<uint32_t>();
  return seconds + reader.Read<uint32_t>() / 1e9;
}

Header ReadHeader(WireReader& reader) {
  if (reader.encoding() == Encoding::kPacked) reader.Read<uint32_t>();  // seq
  return {.stamp_s = ReadTime(reader), .frame = FrameName(reader.String())};
}

Transform ReadTransform(WireReader& reader) {
  Transform transform;
  for (double& value : transform.translation_m) value = reader.Read<double>();
  for (double& value : transform.rotation) value = reader.Read<double>();
  return transform;
}

std::optional<LaserScan> DecodeLaserScan(WireReader reader) {
  const ScanStart start = ReadScanStart(reader);
  const std::vector<float> ranges_m = ReadFloats(reader);
  if (!reader.ok()) return std::nullopt;
  return MakeLaserScan(start, ranges_m, ReadFloats(reader));
}

std::optional<LaserScan> DecodeMultiEchoScan(WireReader reader) {
  const WireReader whole = reader;
  const ScanStart start = ReadScanStart(reader);
  // A bag may give this type to plain scans, whose length shows what they are.
  WireReader plain = reader;
  ReadFloats(plain);
  ReadFloats(plain);
  if (plain.AtEnd()) return DecodeLaserScan(whole);

  std::vector<float> ranges_m(reader.CountOfStructs(sizeof(uint32_t)), NAN);
  std::vector<size_t> chosen(ranges_m.size());
  for (size_t beam = 0; beam < ranges_m.size(); ++beam) {
    const auto rank = [&](float range_m) {
      const bool no_return =
          start.range_max_m > 0 ? range_m >= start.range_max_m : std::isinf(range_m);
      return range_m > 0 ? (no_return ? 0 : range_m) : -1;
    };
    const std::vector<float> echoes_m = ReadFloats(reader);
    if (echoes_m.empty()) continue;
    chosen[beam] = std::ranges::max_element(echoes_m, {}, rank) - echoes_m.begin();
    ranges_m[beam] = echoes_m[chosen[beam]];
  }
  if (!reader.ok()) return std::nullopt;
  std::vector<float> intensities;
  if (reader.CountOfStructs(sizeof(uint32_t)) == chosen.size()) {
    for (const size_t echo : chosen) {
      const std::vector<float> echoes = ReadFloats(reader);
      intensities.push_back(echo < echoes.size() ? echoes[echo] : 0);
    }
  }
  return MakeLaserScan(start, ranges_m, std::move(intensities));
}

std::optional<std::vector<StampedTransform>> DecodeTf(WireReader reader) {
  constexpr size_t kLeastBytes = 8 + 2 * 4 + 7 * sizeof(double);
  // XCDR2 asks for the list's length in bytes, which is all the rest. It is not insisted on.
  WireReader list = reader;
  list.Bytes(list.Read<uint32_t>());
  std::vector<StampedTransform> transforms(list.AtEnd() ? reader.CountOfStructs(kLeastBytes)
                                                        : reader.Count(kLeastBytes));
  for (StampedTransform& transform : transforms) transform = ReadStampedTransform(reader);
  if (!reader.ok()) return std::nullopt;
  return transforms;
}

std::optional<StampedTransform> DecodeOdometry(WireReader reader) {
  // It begins just as a TransformStamped does.
  StampedTransform pose = ReadStampedTransform(reader);
  if (!reader.ok()) return std::nullopt;
  return pose;
}

std::optional<PoseEstimate> DecodePoseEstimate(WireReader reader) {
  PoseEstimate estimate = {.header = ReadHeader(reader), .pose = ReadTransform(reader)};
  // Row by row, for x, y, z, roll, pitch and yaw.
  std::array<double, 36> matrix{};
  for (double& value : matrix) value = reader.Read<double>();
  if (!reader.ok()) return std::nullopt;
  estimate.covariance = {.xx = matrix[0], .xy = matrix[1], .yy = matrix[7], .yaw_yaw = matrix[35]};
  return estimate;
}

std::optional<v1::OccupancyGrid> DecodeOccupancyGrid(WireReader reader) {
  ReadHeader(reader);
  ReadTime(reader);  // map_load_time
  v1::OccupancyGrid grid;
  grid.set_resolution_m(AsTyped(reader.Read<float>()));
  grid.set_width(reader.Read<uint32_t>());
  grid.set_height(reader.Read<uint32_t>());
  const Transform origin = ReadTransform(reader);
  const absl::string_view cells = reader.Bytes(reader.Count(1));
  if (!reader.ok() || !IsPlausible(origin) ||
      cells.size() != uint64_t{grid.width()} * grid.height()) {
    return std::nullopt;
  }
  *grid.mutable_origin() = ToProto(ToPose(origin));
  grid.set_cells(cells.data(), cells.size());
  const auto is_between = [](char cell) {
    return cell != static_cast<char>(Cell::kFree) && cell != static_cast<char>(Cell::kOccupied);
  };
  std::ranges::replace_if(*grid.mutable_cells(), is_between, static_cast<char>(Cell::kUnknown));
  return grid;
}

}  // namespace fleetloc::formats
