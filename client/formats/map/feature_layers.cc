#include "client/formats/map/feature_layers.h"

#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "client/formats/io/text.h"
#include "core/base/status_macros.h"

namespace fleetloc::formats {
namespace {

// YAML's aliases let a small file repeat a polygon without end.
constexpr size_t kMaxVertices = 1'000'000;

using Polygons = google::protobuf::RepeatedPtrField<v1::Polygon>;

absl::StatusOr<std::vector<Yaml>> OptionalItems(const Yaml& list) {
  return list.present() ? list.Items() : std::vector<Yaml>();
}

class FeatureReader {
 public:
  explicit FeatureReader(v1::Map& map) : map_(map) {}

  absl::Status ReadFloorPlan(const Yaml& plan) {
    FLEETLOC_RETURN_IF_ERROR(plan.ExpectKeys({"boundary", "blocks"}));
    v1::FloorPlan& out = *map_.mutable_floor_plan();
    FLEETLOC_RETURN_IF_ERROR(ReadPolygon(plan["boundary"], *out.mutable_boundary()));
    return ReadPolygons(plan["blocks"], *out.mutable_blocks());
  }

  absl::Status ReadPolygons(const Yaml& list, Polygons& out) {
    FLEETLOC_ASSIGN_OR_RETURN(const std::vector<Yaml> polygons, OptionalItems(list));
    for (const Yaml& polygon : polygons) {
      if (polygon.Numbers(2).ok()) {
        return polygon.Error(
            "is a vertex; expected a polygon, as in [[0, 0], [4, 0], [4, 3]], for each item");
      }
      FLEETLOC_RETURN_IF_ERROR(ReadPolygon(polygon, *out.Add()));
    }
    return absl::OkStatus();
  }

  absl::Status ReadLandmark(const Yaml& landmark) {
    FLEETLOC_RETURN_IF_ERROR(landmark.ExpectKeys({"id", "position"}));
    FLEETLOC_ASSIGN_OR_RETURN(const std::vector<double> position, landmark["position"].Numbers(2));
    v1::Landmark& out = *map_.add_landmarks();
    out.set_x_m(position[0]);
    out.set_y_m(position[1]);
    if (!landmark["id"].present()) return absl::OkStatus();
    FLEETLOC_ASSIGN_OR_RETURN(const std::string text, landmark["id"].Text());
    uint32_t id = 0;
    if (!absl::SimpleAtoi(text, &id)) {
      return landmark["id"].Error(
          absl::StrCat("is ", Quoted(text), "; expected a whole number from 0 to ", UINT32_MAX));
    }
    out.set_id(id);
    return absl::OkStatus();
  }

  absl::Status ReadZone(const Yaml& zone) {
    constexpr size_t kMaxKindBytes = 256;
    FLEETLOC_RETURN_IF_ERROR(zone.ExpectKeys({"kind", "area"}));
    v1::Zone& out = *map_.add_zones();
    FLEETLOC_ASSIGN_OR_RETURN(*out.mutable_kind(), zone["kind"].Text());
    if (out.kind().size() > kMaxKindBytes) {
      return zone["kind"].Error(absl::StrCat("is longer than ", kMaxKindBytes, " bytes"));
    }
    return ReadPolygon(zone["area"], *out.mutable_area());
  }

  absl::Status ReadBounds(const Yaml& bounds) {
    FLEETLOC_RETURN_IF_ERROR(bounds.ExpectKeys({"min", "max"}));
    FLEETLOC_ASSIGN_OR_RETURN(const std::vector<double> min, bounds["min"].Numbers(2));
    FLEETLOC_ASSIGN_OR_RETURN(const std::vector<double> max, bounds["max"].Numbers(2));
    v1::Region& out = *map_.mutable_bounds();
    out.set_min_x_m(min[0]);
    out.set_min_y_m(min[1]);
    out.set_max_x_m(max[0]);
    out.set_max_y_m(max[1]);
    return absl::OkStatus();
  }

 private:
  absl::Status ReadPolygon(const Yaml& polygon, v1::Polygon& out) {
    FLEETLOC_ASSIGN_OR_RETURN(const std::vector<Yaml> vertices, polygon.Items());
    if (vertices.size() < 3) return polygon.Error("needs at least three [x, y] vertices");
    vertex_count_ += vertices.size();
    if (vertex_count_ > kMaxVertices) {
      return polygon.Error(absl::StrCat("passes the limit of ", kMaxVertices, " vertices a map"));
    }
    for (const Yaml& vertex : vertices) {
      FLEETLOC_ASSIGN_OR_RETURN(const std::vector<double> position, vertex.Numbers(2));
      v1::Point& point = *out.add_vertices();
      point.set_x_m(position[0]);
      point.set_y_m(position[1]);
    }
    return absl::OkStatus();
  }

  v1::Map& map_;
  size_t vertex_count_ = 0;
};

std::string FormatPosition(double x_m, double y_m) {
  return absl::StrCat("[", FormatNumber(x_m), ", ", FormatNumber(y_m), "]");
}

std::string FormatPolygon(const v1::Polygon& polygon) {
  const auto append = [](std::string* out, const v1::Point& vertex) {
    *out += FormatPosition(vertex.x_m(), vertex.y_m());
  };
  return absl::StrCat("[", absl::StrJoin(polygon.vertices(), ", ", append), "]");
}

std::string FormatPolygons(const std::string& indent, const std::string& key,
                           const Polygons& polygons) {
  if (polygons.empty()) return "";
  std::string text = absl::StrCat(indent, key, ":\n");
  for (const v1::Polygon& polygon : polygons) {
    absl::StrAppend(&text, indent, "  - ", FormatPolygon(polygon), "\n");
  }
  return text;
}

}  // namespace

absl::Status ReadFeatureLayers(const Yaml& top, v1::Map& map) {
  FeatureReader reader(map);
  if (top["floor_plan"].present())
    FLEETLOC_RETURN_IF_ERROR(reader.ReadFloorPlan(top["floor_plan"]));
  FLEETLOC_ASSIGN_OR_RETURN(const std::vector<Yaml> landmarks, OptionalItems(top["landmarks"]));
  for (const Yaml& landmark : landmarks) FLEETLOC_RETURN_IF_ERROR(reader.ReadLandmark(landmark));
  FLEETLOC_ASSIGN_OR_RETURN(const std::vector<Yaml> zones, OptionalItems(top["zones"]));
  for (const Yaml& zone : zones) FLEETLOC_RETURN_IF_ERROR(reader.ReadZone(zone));
  FLEETLOC_RETURN_IF_ERROR(reader.ReadPolygons(top["movable_areas"], *map.mutable_movable_areas()));
  FLEETLOC_RETURN_IF_ERROR(reader.ReadPolygons(top["fixed_areas"], *map.mutable_fixed_areas()));
  return top["bounds"].present() ? reader.ReadBounds(top["bounds"]) : absl::OkStatus();
}

std::string FormatFeatureLayers(const v1::Map& map) {
  std::string text;
  if (map.has_floor_plan()) {
    const v1::FloorPlan& plan = map.floor_plan();
    absl::StrAppend(&text, "floor_plan:\n  boundary: ", FormatPolygon(plan.boundary()), "\n",
                    FormatPolygons("  ", "blocks", plan.blocks()));
  }
  if (!map.landmarks().empty()) text += "landmarks:\n";
  for (const v1::Landmark& landmark : map.landmarks()) {
    absl::StrAppend(&text, "  - {",
                    landmark.has_id() ? absl::StrCat("id: ", landmark.id(), ", ") : "",
                    "position: ", FormatPosition(landmark.x_m(), landmark.y_m()), "}\n");
  }
  if (!map.zones().empty()) text += "zones:\n";
  for (const v1::Zone& zone : map.zones()) {
    absl::StrAppend(&text, "  - kind: ", YamlString(zone.kind()),
                    "\n    area: ", FormatPolygon(zone.area()), "\n");
  }
  if (map.has_bounds()) {
    const v1::Region& bounds = map.bounds();
    absl::StrAppend(&text, "bounds: {min: ", FormatPosition(bounds.min_x_m(), bounds.min_y_m()),
                    ", max: ", FormatPosition(bounds.max_x_m(), bounds.max_y_m()), "}\n");
  }
  return absl::StrCat(text, FormatPolygons("", "movable_areas", map.movable_areas()),
                      FormatPolygons("", "fixed_areas", map.fixed_areas()));
}

}  // namespace fleetloc::formats
