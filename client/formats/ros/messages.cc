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

void SetIntensities(std::span<float> intensities, v1::Scan& scan) {
  std::ranges::replace_if(intensities, [](float value) { return !std::isfinite(value); }, 0);
  if (std::ranges::adjacent_find(intensities, std::not_equal_to()) != intensities.end()) {
    scan.mutable_intensities()->Assign(intensities.begin(), intensities.end());
  }
}

std::optional<LaserScan> DecodeLaserScan(WireReader reader) {
  LaserScan message{.header = ReadHeader(reader)};
  const auto angle_min_rad = reader.Read<float>();
  reader.Read<float>();  // angle_max, on which drivers disagree
  const auto angle_increment_rad = reader.Read<float>();
  const auto time_increment_s = reader.Read<float>();
  reader.Read<float>();  // scan_time
  const auto range_min_m = reader.Read<float>();
  const auto range_max_m = reader.Read<float>();
  const uint32_t count = reader.Count(sizeof(float));
  if (!reader.ok()) return std::nullopt;
  if (count > kMaxBeams || !IsPlausibleSweep(angle_min_rad, angle_increment_rad)) return message;

  v1::Scan& scan = message.scan.emplace();
  scan.set_angle_min_rad(angle_min_rad);
  scan.set_angle_increment_rad(angle_increment_rad);
  const float longest_increment_s = kMaxSweepSeconds / static_cast<float>(std::max(count, 1U));
  scan.set_time_increment_s(
      WithinOrZero(time_increment_s, -longest_increment_s, longest_increment_s));
  scan.set_range_min_m(WithinOrZero(range_min_m, 0, kMaxRangeMetres));
  scan.set_range_max_m(
      WithinOrZero(range_max_m, std::nextafter(scan.range_min_m(), INFINITY), kMaxRangeMetres));
  scan.mutable_ranges_m()->Resize(static_cast<int>(count), 0);
  for (float& range_m : *scan.mutable_ranges_m()) range_m = reader.Read<float>();
  if (reader.Count(sizeof(float)) == count) {
    std::vector<float> intensities(count);
    for (float& intensity : intensities) intensity = reader.Read<float>();
    SetIntensities(intensities, scan);
  }
  return message;
}

std::optional<std::vector<StampedTransform>> DecodeTf(WireReader reader) {
  constexpr size_t kLeastBytes = 8 + 2 * 4 + 7 * sizeof(double);
  std::vector<StampedTransform> transforms(reader.Count(kLeastBytes));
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
