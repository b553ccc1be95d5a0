#include "core/localizer/map_tables.h"

#include <algorithm>
#include <cmath>

#include "core/map/movability.h"
#include "core/map/obstacles.h"
#include "core/map/rasterize.h"
#include "fleetloc/v1/options.pb.h"

namespace fleetloc {
namespace {

// Fine cells, but not more than about 25 million of them. Halves and doubles of 0.025 m keep walls
// at round coordinates on the cells' centres.
double RasterResolutionM(const FloorPlan& plan) {
  const Region box = BoundingBox(plan.boundary);
  const double width_m = box.max.x_m - box.min.x_m;
  const double height_m = box.max.y_m - box.min.y_m;
  const double needed_m =
      std::max(std::sqrt(width_m * height_m / 25e6), std::max(width_m, height_m) / 5e4);
  double resolution_m = 0.025;
  while (resolution_m < needed_m) resolution_m *= 2;
  return resolution_m;
}

Region OpenFieldBounds(const MapLayers& layers) {
  // Landmarks are seen from some way off.
  constexpr double kMarginM = 5;
  if (layers.bounds) return *layers.bounds;
  std::vector<Point> points;
  points.reserve(layers.landmarks.size());
  for (const Landmark& landmark : layers.landmarks) points.push_back(landmark.position);
  for (const Zone& zone : layers.zones)
    points.insert(points.end(), zone.area.begin(), zone.area.end());
  const Region box = BoundingBox(points);
  return {{box.min.x_m - kMarginM, box.min.y_m - kMarginM},
          {box.max.x_m + kMarginM, box.max.y_m + kMarginM}};
}

}  // namespace

MapTables::MapTables(const MapLayers& layers, const Executor& executor)
    : landmarks_(layers.landmarks), zones_(layers.zones) {
  if (layers.floor_plan) {
    floor_plan_.emplace(*layers.floor_plan);
    own_.fixed_areas = layers.fixed_areas;
    own_.grid = Rasterize(*layers.floor_plan, RasterResolutionM(*layers.floor_plan));
  } else if (layers.grid) {
    own_.grid = WithFaintWalls(*layers.grid);
  }
  const std::optional<OccupancyGrid>& grid = own_.grid ? own_.grid : layers.grid;
  if (!grid) {
    free_space_.emplace(OpenFieldBounds(layers));
    return;
  }
  free_space_.emplace(*grid);
  grid_ = &*grid;
  const bool drawn = IsDrawn(*grid, layers.movability);
  const std::optional<OccupancyGrid> peeled =
      drawn ? std::nullopt : Unsmeared(*grid, layers.movability);
  const OccupancyGrid& thin = peeled ? *peeled : *grid;
  const std::optional<OccupancyGrid> hollowed = Hollowed(thin, drawn);
  walls_.emplace(hollowed ? *hollowed : thin, executor, drawn);
  walls_->SetMovability(MovabilityOfNearestWalls(layers, *grid));
  search_grids_.emplace_back(*walls_, SearchGrid::kFineCellM, executor);
  const Region& bounds = free_space_->bounds();
  if (Distance(bounds.min, bounds.max) > 2 * search_grids_.back().reach_m()) {
    search_grids_.emplace_back(*walls_, 4 * search_grids_.back().layout().resolution_m, executor);
  }
  default_field_ = FieldFor(DefaultDensity(), executor);
}

const SearchGrid& MapTables::SearchGridFor(std::span<const Sample> samples) const {
  const SearchGrid& fine = search_grids_.front();
  const size_t reached = std::ranges::count_if(
      samples, [&](const Sample& sample) { return sample.beam.range_m < fine.reach_m(); });
  return 2 * reached >= samples.size() ? fine : search_grids_.back();
}

bool MapTables::IsInWall(const Point& in_map) const {
  return floor_plan_ ? !floor_plan_->IsFree(in_map) : grid_->At(in_map) == Cell::kOccupied;
}

std::shared_ptr<const LikelihoodField> MapTables::FieldFor(const EndPointDensity& density,
                                                           const Executor& executor) const {
  std::shared_ptr<SharedField> shared;
  {
    const std::scoped_lock lock(fields_mutex_);
    std::erase_if(fields_, [](const auto& entry) { return entry.second.expired(); });
    shared = fields_[density].lock();
    if (!shared) fields_[density] = shared = std::make_shared<SharedField>();
  }
  // Without the lock, or one robot's odd options would hold up the others' resets.
  std::call_once(shared->built, [&] { shared->field.emplace(*walls_, density, executor); });
  return {shared, &*shared->field};
}

EndPointDensity MapTables::DefaultDensity() {
  return EndPointDensity::From(v1::ScanOptions::default_instance());
}

size_t MapTables::MemoryBytes() const {
  size_t bytes = free_space_->MemoryBytes() + (own_.grid ? own_.grid->cells.size() : 0);
  // The distances, the default field and the movability.
  if (walls_)
    bytes += walls_->layout().cell_count() * (sizeof(uint16_t) + 1 + walls_->has_movability());
  for (const SearchGrid& grid : search_grids_) bytes += grid.MemoryBytes();
  return bytes;
}

size_t MapTables::PeakBytes(const MapLayers& layers) {
  GridLayout layout;
  if (layers.floor_plan) {
    const Region box = BoundingBox(layers.floor_plan->boundary);
    layout.resolution_m = RasterResolutionM(*layers.floor_plan);
    layout.width = (box.max.x_m - box.min.x_m) / layout.resolution_m + 1;
    layout.height = (box.max.y_m - box.min.y_m) / layout.resolution_m + 1;
  } else if (layers.grid) {
    layout = layers.grid->layout;
  } else {
    return 0;
  }
  // The distances, the field and up to three mended copies of the grid, and any movability while it
  // spreads.
  const size_t bytes_per_cell = layers.movability.empty() && layers.movable_areas.empty() ? 6 : 12;
  constexpr size_t kMargins = 2 * DistanceField::kMarginCells;
  return bytes_per_cell * (layout.width + kMargins) * (layout.height + kMargins) +
         SearchGrid::BytesFor(layout, SearchGrid::kFineCellM) +
         SearchGrid::BytesFor(layout, 4 * std::max(SearchGrid::kFineCellM, layout.resolution_m));
}

}  // namespace fleetloc
