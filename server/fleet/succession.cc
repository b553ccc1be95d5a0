#include "server/fleet/succession.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "core/base/status_macros.h"

namespace fleetloc::server {
namespace {

constexpr size_t kWallSamples = 4096;
// Fewer say nothing of a frame.
constexpr size_t kLeastWallSamples = 50;
// Two surveys of one wall differ by less.
constexpr double kWallToleranceM = 0.1;
// The outer walls alone give more, whatever has become of the furniture.
constexpr double kLeastSharedWalls = 0.2;

// The centres of occupied cells, evenly chosen.
std::vector<Point> SampleWalls(const OccupancyGrid& grid) {
  const size_t stride = std::ranges::count(grid.cells, Cell::kOccupied) / kWallSamples + 1;
  std::vector<Point> walls;
  size_t seen = 0;
  for (size_t index = 0; index < grid.cells.size(); ++index) {
    if (grid.cells[index] != Cell::kOccupied || seen++ % stride != 0) continue;
    walls.push_back(grid.layout.CellCentre(index % grid.layout.width, index / grid.layout.width));
  }
  return walls;
}

// The share of `walls` that have an occupied cell within `reach_cells`, if `grid` lay at
// `map_from_grid`.
double ShareOn(const std::vector<Point>& walls, const OccupancyGrid& grid,
               const Pose& map_from_grid, int reach_cells) {
  const Pose grid_from_map = Inverse(map_from_grid);
  const auto cell_of = [&](double metres) {
    return static_cast<int>(std::clamp(std::floor(metres / grid.layout.resolution_m), -1e6, 1e6));
  };
  const auto is_near_a_wall = [&](const Point& in_map) {
    const Point in_grid = grid_from_map * in_map;
    const int column = cell_of(in_grid.x_m);
    const int row = cell_of(in_grid.y_m);
    for (int y = row - reach_cells; y <= row + reach_cells; ++y) {
      for (int x = column - reach_cells; x <= column + reach_cells; ++x) {
        if (grid.At(x, y) == Cell::kOccupied) return true;
      }
    }
    return false;
  };
  return static_cast<double>(std::ranges::count_if(walls, is_near_a_wall)) / walls.size();
}

absl::Status InAnotherFrame(const std::string& sign) {
  return absl::FailedPreconditionError(
      absl::StrCat("the new version is not in the frame of the present one: ", sign,
                   "; check its origin and resolution, or load it under another name"));
}

absl::Status CheckFrame(const OccupancyGrid& present, const OccupancyGrid& next) {
  const std::vector<Point> present_walls = SampleWalls(present);
  const std::vector<Point> next_walls = SampleWalls(next);
  if (std::min(present_walls.size(), next_walls.size()) < kLeastWallSamples)
    return absl::OkStatus();
  const int reach_cells = std::clamp<int>(
      std::ceil(kWallToleranceM / std::min(present.layout.resolution_m, next.layout.resolution_m)),
      1, 10);
  // Either may show only a part of the other.
  const double shared =
      std::max(ShareOn(present_walls, next, next.layout.map_from_grid, reach_cells),
               ShareOn(next_walls, present, present.layout.map_from_grid, reach_cells));
  if (shared < kLeastSharedWalls) {
    return InAnotherFrame(absl::StrFormat("only %.0f %% of their walls coincide", 100 * shared));
  }
  // Walls that run along a shift still coincide, so the same picture at another origin passes that.
  constexpr double kSamePicture = 0.9;
  constexpr double kClearlyLess = 0.85;
  const double at_present_origin = ShareOn(present_walls, next, present.layout.map_from_grid, 0);
  const double at_own_origin = ShareOn(present_walls, next, next.layout.map_from_grid, 0);
  if (at_present_origin > kSamePicture && at_own_origin < kClearlyLess * at_present_origin) {
    const Pose& origin = present.layout.map_from_grid;
    return InAnotherFrame(
        absl::StrFormat("its walls would coincide at the present origin, (%.10g, %.10g, %g)",
                        origin.x_m, origin.y_m, origin.yaw_rad));
  }
  return absl::OkStatus();
}

absl::Status CheckKept(const char* layer, bool had, bool has) {
  if (has || !had) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "the new version has no ", layer, ", which robots on the present one may be using"));
}

}  // namespace

absl::Status CheckCanSucceed(const MapLayers& present, const MapLayers& next) {
  FLEETLOC_RETURN_IF_ERROR(CheckKept("grid or floor plan", present.grid || present.floor_plan,
                                     next.grid || next.floor_plan));
  FLEETLOC_RETURN_IF_ERROR(
      CheckKept("landmarks", !present.landmarks.empty(), !next.landmarks.empty()));
  FLEETLOC_RETURN_IF_ERROR(CheckKept("zones", !present.zones.empty(), !next.zones.empty()));
  return present.grid && next.grid ? CheckFrame(*present.grid, *next.grid) : absl::OkStatus();
}

}  // namespace fleetloc::server
