#include "client/web/encoding.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/map/occupancy_grid.h"
#include "google/protobuf/util/json_util.h"

namespace fleetloc::web {
namespace {

uint32_t KindOf(uint8_t value) {
  const auto cell = static_cast<Cell>(value);
  return cell == Cell::kFree ? 1 : cell == Cell::kOccupied || cell == Cell::kFaintWall ? 2 : 0;
}

uint32_t MovabilityKindOf(uint8_t percent) { return std::min((3 * percent + 50) / 100, 3); }

}  // namespace

google::protobuf::RepeatedField<uint32_t> RunsOf(std::string_view layer, size_t width,
                                                 uint32_t (*kind_of)(uint8_t)) {
  std::array<uint32_t, 256> kinds{};
  for (int value = 0; value < 256; ++value) kinds[value] = kind_of(value);
  google::protobuf::RepeatedField<uint32_t> runs;
  for (size_t first = 0; width > 0 && first < layer.size(); first += width) {
    const std::string_view row = layer.substr(first, width);
    for (auto start = row.begin(); start != row.end();) {
      const uint32_t kind = kinds[static_cast<uint8_t>(*start)];
      const auto end =
          std::find_if(start, row.end(), [&](uint8_t value) { return kinds[value] != kind; });
      runs.Add(4 * (end - start) + kind);
      start = end;
    }
  }
  return runs;
}

MapPicture PictureOf(v1::Map map) {
  MapPicture picture;
  if (map.has_grid()) {
    v1::OccupancyGrid& grid = *map.mutable_grid();
    *picture.mutable_runs() =
        RunsOf(std::exchange(*grid.mutable_cells(), {}), grid.width(), KindOf);
    *picture.mutable_movability_runs() =
        RunsOf(std::exchange(*grid.mutable_movability(), {}), grid.width(), MovabilityKindOf);
  }
  *picture.mutable_map() = std::move(map);
  return picture;
}

absl::StatusOr<std::string> ToJson(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = true;
  options.always_print_primitive_fields = true;
  std::string json;
  const auto status = google::protobuf::util::MessageToJsonString(message, &json, options);
  if (!status.ok()) return absl::InternalError(status.ToString());
  return json;
}

}  // namespace fleetloc::web
