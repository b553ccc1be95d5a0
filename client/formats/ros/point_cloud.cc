#include "client/formats/ros/point_cloud.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <initializer_list>
#include <string>

#include "absl/strings/str_cat.h"
#include "client/formats/io/plausible.h"
#include "client/formats/io/text.h"
#include "core/base/status_macros.h"

namespace fleetloc::formats {
namespace {

// Types count from 1: int8, uint8, and so on to uint32, then float32, float64, int64 and uint64.
constexpr std::array<uint8_t, 10> kBytesOfType = {1, 1, 2, 2, 4, 4, 4, 8, 8, 8};

constexpr size_t kMaxFields = 1024;

struct NamedField {
  absl::string_view name;
  CloudLayout::Field field;
};

template <typename... Parts>
absl::Status BadCloud(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat("a cloud ", parts...));
}

// The first of `names` that the cloud has. Fields that are not used may be of any kind.
absl::StatusOr<std::optional<CloudLayout::Field>> FindField(
    const std::vector<NamedField>& fields, std::initializer_list<absl::string_view> names,
    uint32_t point_step) {
  for (const absl::string_view name : names) {
    const auto found = std::ranges::find(fields, name, &NamedField::name);
    if (found == fields.end()) continue;
    const auto [offset, type] = found->field;
    if (type < 1 || type > kBytesOfType.size()) {
      return BadCloud("has a field ", Quoted(name), " of the unknown type ", type);
    }
    if (uint64_t{offset} + kBytesOfType[type - 1] > point_step) {
      return BadCloud("has a field ", Quoted(name), " at offset ", offset,
                      " that ends beyond its point_step of ", point_step);
    }
    return found->field;
  }
  return std::nullopt;
}

absl::Status FindFields(const std::vector<NamedField>& fields, CloudLayout& layout) {
  const uint32_t step = layout.point_step;
  FLEETLOC_ASSIGN_OR_RETURN(layout.x, FindField(fields, {"x"}, step));
  FLEETLOC_ASSIGN_OR_RETURN(layout.y, FindField(fields, {"y"}, step));
  FLEETLOC_ASSIGN_OR_RETURN(layout.z, FindField(fields, {"z"}, step));
  // Ouster sends both, and only its reflectivity is corrected for range.
  FLEETLOC_ASSIGN_OR_RETURN(layout.intensity,
                            FindField(fields, {"reflectivity", "intensity"}, step));
  FLEETLOC_ASSIGN_OR_RETURN(
      layout.time,
      FindField(fields, {"time", "t", "timestamp", "time_stamp", "offset_time"}, step));
  if (layout.x && layout.y && layout.z) return absl::OkStatus();
  std::vector<std::string> names;
  names.reserve(fields.size());
  for (const NamedField& field : fields) names.emplace_back(field.name);
  return BadCloud("lacks one of the fields x, y and z; it has ",
                  names.empty() ? "none" : QuotedList(names));
}

absl::Status CheckCloudSizes(CloudLayout& layout) {
  if (layout.point_count() > kMaxCloudPoints) {
    return BadCloud("has over the limit of ", kMaxCloudPoints, " points");
  }
  const uint64_t row_bytes = uint64_t{layout.width} * layout.point_step;
  // Some drivers do not keep row_step up to date. It matters only where rows are padded.
  if (row_bytes * layout.height == layout.data.size()) layout.row_step = row_bytes;
  if (layout.row_step >= row_bytes && layout.row_step * layout.height == layout.data.size()) {
    return absl::OkStatus();
  }
  // Without the sizes, which vary, so that one note counts all such clouds.
  return BadCloud("has ", row_bytes * layout.height > layout.data.size() ? "less" : "more",
                  " data than its width, height, point_step and row_step say");
}

template <typename Number, bool kSwap>
Number LoadNumber(const char* bytes) {
  std::array<char, sizeof(Number)> copy{};
  std::memcpy(copy.data(), bytes, copy.size());
  if constexpr (kSwap) std::ranges::reverse(copy);
  return std::bit_cast<Number>(copy);
}

// Points are decoded a field at a time, so that each loop knows its type, and a batch at a time, so
// that the message is fetched from memory once.
constexpr size_t kBatchPoints = 256;
using Column = std::array<double, kBatchPoints>;

// Some points of one row.
struct Batch {
  const char* first = nullptr;
  size_t step_bytes = 0;
  size_t count = 0;
  bool swap = false;
};

template <typename Number>
void LoadNumbers(Batch batch, Column& values) {
  for (size_t i = 0; i < batch.count; ++i) {
    const char* bytes = batch.first + i * batch.step_bytes;
    values[i] = static_cast<double>(batch.swap ? LoadNumber<Number, true>(bytes)
                                               : LoadNumber<Number, false>(bytes));
  }
}

// Leaves `values` as they are if there is no such field.
void LoadColumn(Batch batch, const std::optional<CloudLayout::Field>& field, Column& values) {
  constexpr std::array kLoaders = {
      LoadNumbers<int8_t>,  LoadNumbers<uint8_t>,  LoadNumbers<int16_t>, LoadNumbers<uint16_t>,
      LoadNumbers<int32_t>, LoadNumbers<uint32_t>, LoadNumbers<float>,   LoadNumbers<double>,
      LoadNumbers<int64_t>, LoadNumbers<uint64_t>};
  if (!field) return;
  batch.first += field->offset;
  kLoaders[field->type - 1](batch, values);
}

// Beyond any sensor's reach, intensity or sweep in nanoseconds. What is below it fits a float.
constexpr double kHugeValue = 1e18;

// The times of a cloud's points, in the unit and from the origin that its driver chose.
struct RawTimes {
  // The points' phases are first counted from this one's time, which floats can hold.
  double first = 0;
  double min = 0;
  double max = 0;
};

// Calls `use` with batches of evenly spread points, at most `kMaxKeptPoints` in all.
template <typename Function>
void ForEachBatch(const CloudLayout& layout, Function use) {
  const size_t stride = (layout.point_count() + kMaxKeptPoints - 1) / kMaxKeptPoints;
  const bool swap = layout.big_endian != (std::endian::native == std::endian::big);
  for (size_t row = 0, column = 0; row < layout.height; ++row, column -= layout.width) {
    while (column < layout.width) {
      const size_t count = std::min(kBatchPoints, (layout.width - column + stride - 1) / stride);
      use(Batch{layout.data.data() + row * layout.row_step + column * layout.point_step,
                stride * layout.point_step, count, swap});
      column += count * stride;
    }
  }
}

RawTimes LoadPoints(const CloudLayout& layout, PointCloud& cloud) {
  // Drivers give a missing return as NaN or as zeros.
  constexpr double kNearestM = 0.01;
  cloud.Resize(std::min(layout.point_count(), kMaxKeptPoints));
  size_t size = 0;
  RawTimes times;
  Column x_m{}, y_m{}, z_m{}, intensity{}, time{};
  ForEachBatch(layout, [&](const Batch& batch) {
    LoadColumn(batch, layout.x, x_m);
    LoadColumn(batch, layout.y, y_m);
    LoadColumn(batch, layout.z, z_m);
    LoadColumn(batch, layout.intensity, intensity);
    LoadColumn(batch, layout.time, time);
    for (size_t i = 0; i < batch.count; ++i) {
      const double extent_m = std::abs(x_m[i]) + std::abs(y_m[i]) + std::abs(z_m[i]);
      if (!(extent_m > kNearestM && extent_m < kMaxRangeMetres)) continue;
      if (size == 0) times.first = time[i];
      const double since = time[i] - times.first;
      const double bounded = std::abs(since) < kHugeValue ? since : kHugeValue;
      times.min = std::min(times.min, bounded);
      times.max = std::max(times.max, bounded);
      cloud.x_m[size] = static_cast<float>(x_m[i]);
      cloud.y_m[size] = static_cast<float>(y_m[i]);
      cloud.z_m[size] = static_cast<float>(z_m[i]);
      cloud.intensities[size] =
          static_cast<float>(std::abs(intensity[i]) < kHugeValue ? intensity[i] : 0);
      cloud.phases[size++] = static_cast<float>(bounded);
    }
  });
  cloud.Resize(size);
  return times;
}

// A field's name and type do not tell its meaning, but its values do:
//   Velodyne  time       float32  seconds from the stamp, which may be the sweep's end
//   Ouster    t          uint32   nanoseconds from the stamp
//   Hesai     timestamp  float64  seconds of the clock
//   Livox     timestamp  float64  nanoseconds of the clock
std::optional<SweepTimes> InterpretTimes(const RawTimes& times, double stamp_s) {
  // Less than a thousand times shorter than the longest, so only one unit can fit.
  constexpr double kShortestSweepS = 0.005;
  constexpr double kFarthestFromStampS = 0.5;
  for (const double unit_s : {1.0, 1e-3, 1e-6, 1e-9}) {
    const double length_s = (times.max - times.min) * unit_s;
    if (length_s < kShortestSweepS || length_s > kMaxSweepSeconds) continue;
    const double start_s = (times.first + times.min) * unit_s;
    const auto gap_s = [&](double from_s) { return std::max({from_s, -from_s - length_s, 0.0}); };
    const double nearer_s =
        gap_s(start_s) <= gap_s(start_s - stamp_s) ? start_s : start_s - stamp_s;
    // Otherwise the times are of the lidar's own clock, and the stamp is taken for the start.
    const double after_s = gap_s(nearer_s) < kFarthestFromStampS ? nearer_s : 0;
    return SweepTimes{after_s, after_s + length_s};
  }
  return std::nullopt;
}

}  // namespace

absl::StatusOr<CloudLayout> ReadCloudLayout(WireReader& reader) {
  if (reader.rest().size() > kMaxCloudBytes) {
    return BadCloud("is over the limit of ", kMaxCloudBytes >> 20, " MiB");
  }
  CloudLayout layout;
  layout.height = reader.Read<uint32_t>();
  layout.width = reader.Read<uint32_t>();
  constexpr size_t kLeastFieldBytes = 4 + 4 + 1 + 4;
  const uint32_t field_count = reader.CountOfStructs(kLeastFieldBytes);
  if (field_count > kMaxFields) return BadCloud("has over the limit of ", kMaxFields, " fields");
  std::vector<NamedField> fields(field_count);
  for (NamedField& field : fields) {
    field = {reader.String(), {reader.Read<uint32_t>(), reader.Read<uint8_t>()}};
    reader.Read<uint32_t>();  // count
  }
  layout.big_endian = reader.Read<uint8_t>() != 0;
  layout.point_step = reader.Read<uint32_t>();
  layout.row_step = reader.Read<uint32_t>();
  layout.data = reader.Bytes(reader.Count(1));
  if (!reader.ok()) return BadCloud("ends before its data does");
  FLEETLOC_RETURN_IF_ERROR(CheckCloudSizes(layout));
  if (layout.point_count() > 0) FLEETLOC_RETURN_IF_ERROR(FindFields(fields, layout));
  return layout;
}

PointCloud DecodePoints(const CloudLayout& layout, double stamp_s) {
  PointCloud cloud;
  if (layout.point_count() == 0) return cloud;
  const RawTimes times = LoadPoints(layout, cloud);
  cloud.sweep = InterpretTimes(times, stamp_s);
  const auto start = static_cast<float>(times.min);
  const float scale = cloud.sweep ? static_cast<float>(1 / (times.max - times.min)) : 0;
  for (float& phase : cloud.phases) phase = (phase - start) * scale;
  return cloud;
}

}  // namespace fleetloc::formats
