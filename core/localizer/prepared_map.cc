#include "core/localizer/prepared_map.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "absl/strings/str_format.h"
#include "core/base/status_macros.h"
#include "core/localizer/map_tables.h"
#include "core/map/movability.h"

namespace fleetloc {
namespace {

// Room for UTM coordinates.
constexpr double kMaxCoordinateM = 1e8;
constexpr double kMinResolutionM = 0.001;
constexpr double kMaxResolutionM = 10;
constexpr double kMaxPlanSideM = 10'000;
// Each area is laid over the grid by itself.
constexpr size_t kMaxAreas = 10'000;
constexpr size_t kMaxAreaVertices = 1'000;

absl::Status CheckPoints(absl::string_view what, std::span<const Point> points) {
  for (const Point& point : points) {
    if (std::abs(point.x_m) <= kMaxCoordinateM && std::abs(point.y_m) <= kMaxCoordinateM) continue;
    return absl::InvalidArgumentError(
        absl::StrFormat("%s has the point (%g, %g); coordinates must be within %g m", what,
                        point.x_m, point.y_m, kMaxCoordinateM));
  }
  return absl::OkStatus();
}

absl::Status CheckPolygon(absl::string_view what, const Polygon& polygon) {
  if (polygon.size() < 3) {
    return absl::InvalidArgumentError(
        absl::StrFormat("%s has %d vertices; a polygon needs at least 3", what, polygon.size()));
  }
  return CheckPoints(what, polygon);
}

absl::Status CheckGrid(const OccupancyGrid& grid) {
  const GridLayout& layout = grid.layout;
  if (std::min(layout.width, layout.height) < 1 ||
      std::max(layout.width, layout.height) > GridLayout::kMaxSideCells ||
      layout.cell_count() > GridLayout::kMaxCells) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "grid is %d by %d cells; it must have 1 to %d a side and at most %d in all", layout.width,
        layout.height, GridLayout::kMaxSideCells, GridLayout::kMaxCells));
  }
  if (grid.cells.size() != layout.cell_count()) {
    return absl::InvalidArgumentError(absl::StrFormat("grid.cells has %d cells; %d by %d needs %d",
                                                      grid.cells.size(), layout.width,
                                                      layout.height, layout.cell_count()));
  }
  if (!(layout.resolution_m >= kMinResolutionM && layout.resolution_m <= kMaxResolutionM)) {
    return absl::InvalidArgumentError(
        absl::StrFormat("grid.resolution_m is %g; it must be from %g to %g", layout.resolution_m,
                        kMinResolutionM, kMaxResolutionM));
  }
  if (!(std::abs(layout.map_from_grid.yaw_rad) <= 100)) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "grid.origin.yaw_rad is %g; it must be an angle in radians", layout.map_from_grid.yaw_rad));
  }
  return CheckPoints("grid.origin", {{layout.map_from_grid.position()}});
}

absl::Status CheckFloorPlan(const FloorPlan& plan) {
  FLEETLOC_RETURN_IF_ERROR(CheckPolygon("floor_plan.boundary", plan.boundary));
  for (const Polygon& block : plan.blocks)
    FLEETLOC_RETURN_IF_ERROR(CheckPolygon("a block of floor_plan", block));
  const Region box = BoundingBox(plan.boundary);
  const double side_m = std::max(box.max.x_m - box.min.x_m, box.max.y_m - box.min.y_m);
  if (side_m > kMaxPlanSideM) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "floor_plan.boundary spans %g m; it must be at most %g", side_m, kMaxPlanSideM));
  }
  return absl::OkStatus();
}

absl::Status CheckAreas(absl::string_view what, const std::vector<Polygon>& areas) {
  if (areas.size() > kMaxAreas) {
    return absl::InvalidArgumentError(
        absl::StrFormat("map has %d %s; the limit is %d", areas.size(), what, kMaxAreas));
  }
  for (const Polygon& area : areas) {
    const std::string one = absl::StrFormat("one of %s", what);
    if (area.size() > kMaxAreaVertices) {
      return absl::InvalidArgumentError(absl::StrFormat("%s has %d vertices; the limit is %d", one,
                                                        area.size(), kMaxAreaVertices));
    }
    FLEETLOC_RETURN_IF_ERROR(CheckPolygon(one, area));
  }
  return absl::OkStatus();
}

absl::Status CheckMovability(const MapLayers& layers) {
  FLEETLOC_RETURN_IF_ERROR(CheckAreas("movable_areas", layers.movable_areas));
  FLEETLOC_RETURN_IF_ERROR(CheckAreas("fixed_areas", layers.fixed_areas));
  if (layers.movability.empty()) return absl::OkStatus();
  const size_t cells = layers.grid ? layers.grid->cells.size() : 0;
  if (layers.movability.size() != cells) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "grid.movability has %d bytes; it must have none, or one for each of the %d cells",
        layers.movability.size(), cells));
  }
  if (const int most = std::ranges::max(layers.movability); most > kWhollyMovable) {
    return absl::InvalidArgumentError(
        absl::StrFormat("grid.movability has the value %d; it must be from 0 to 100", most));
  }
  return absl::OkStatus();
}

absl::Status CheckLayers(const MapLayers& layers) {
  if (layers.grid && layers.floor_plan) {
    return absl::InvalidArgumentError("map has both a grid and a floor_plan; it may have one");
  }
  if (!layers.grid && !layers.floor_plan && layers.landmarks.empty() && layers.zones.empty()) {
    return absl::InvalidArgumentError(
        "map is empty; it needs a grid, a floor_plan, landmarks or zones");
  }
  if (layers.grid) FLEETLOC_RETURN_IF_ERROR(CheckGrid(*layers.grid));
  if (layers.floor_plan) FLEETLOC_RETURN_IF_ERROR(CheckFloorPlan(*layers.floor_plan));
  FLEETLOC_RETURN_IF_ERROR(CheckMovability(layers));
  for (const Landmark& landmark : layers.landmarks) {
    FLEETLOC_RETURN_IF_ERROR(CheckPoints("landmarks", {&landmark.position, 1}));
  }
  for (const Zone& zone : layers.zones)
    FLEETLOC_RETURN_IF_ERROR(CheckPolygon("a zone's area", zone.area));
  if (layers.bounds) return CheckPoints("bounds", {{layers.bounds->min, layers.bounds->max}});
  return absl::OkStatus();
}

size_t CellBytes(const MapLayers& layers) {
  return (layers.grid ? layers.grid->cells.size() : 0) + layers.movability.size();
}

// Points and shapes count with their search trees.
size_t LayerBytes(const MapLayers& layers) {
  constexpr size_t kBytesPerVertex = 128;
  constexpr size_t kBytesPerShape = 320;
  size_t bytes = layers.landmarks.size() * kBytesPerShape;
  const auto add = [&](const Polygon& polygon) {
    bytes += kBytesPerShape + polygon.size() * kBytesPerVertex;
  };
  for (const Zone& zone : layers.zones) add(zone.area);
  std::ranges::for_each(layers.movable_areas, add);
  std::ranges::for_each(layers.fixed_areas, add);
  if (layers.floor_plan) {
    add(layers.floor_plan->boundary);
    std::ranges::for_each(layers.floor_plan->blocks, add);
  }
  return bytes + CellBytes(layers);
}

}  // namespace

absl::StatusOr<size_t> PreparedMap::PeakBytes(const MapLayers& layers) {
  FLEETLOC_RETURN_IF_ERROR(CheckLayers(layers));
  // Their arrays double as they grow.
  return 2 * LayerBytes(layers) - CellBytes(layers) + MapTables::PeakBytes(layers);
}

absl::StatusOr<std::shared_ptr<const PreparedMap>> PreparedMap::Create(MapLayers layers,
                                                                       const Executor& executor) {
  FLEETLOC_RETURN_IF_ERROR(CheckLayers(layers));
  std::shared_ptr<const PreparedMap> map(new PreparedMap(std::move(layers), executor));
  if (map->tables().free_space().empty()) {
    return absl::InvalidArgumentError("map has no free space for a robot to be in");
  }
  return map;
}

PreparedMap::PreparedMap(MapLayers layers, const Executor& executor)
    : layers_(std::move(layers)), tables_(std::make_unique<MapTables>(layers_, executor)) {}

PreparedMap::~PreparedMap() = default;

const MapLayers& PreparedMap::cell_layers() const {
  return layers_.floor_plan ? tables_->raster() : layers_;
}

double PreparedMap::free_area_m2() const { return tables_->free_space().AreaM2(); }

size_t PreparedMap::MemoryBytes() const { return LayerBytes(layers_) + tables_->MemoryBytes(); }

}  // namespace fleetloc
