#include "client/web/encoding.h"

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>

#include "core/map/occupancy_grid.h"
#include "google/protobuf/util/json_util.h"

namespace fleetloc::web {
namespace {

uint32_t KindOf(char value) {
  const auto cell = static_cast<Cell>(value);
  return cell == Cell::kFree ? 1 : cell == Cell::kOccupied || cell == Cell::kFaintWall ? 2 : 0;
}

void AppendRuns(std::string_view row, MapPicture& picture) {
  for (auto start = row.begin(); start != row.end();) {
    const uint32_t kind = KindOf(*start);
    const auto end =
        std::find_if(start, row.end(), [&](char cell) { return KindOf(cell) != kind; });
    picture.add_runs(4 * (end - start) + kind);
    start = end;
  }
}

}  // namespace

MapPicture PictureOf(v1::Map map) {
  MapPicture picture;
  if (map.has_grid()) {
    const std::string cells = std::exchange(*map.mutable_grid()->mutable_cells(), {});
    const size_t width = std::max(map.grid().width(), 1U);
    for (size_t start = 0; start < cells.size(); start += width) {
      AppendRuns(std::string_view(cells).substr(start, width), picture);
    }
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
