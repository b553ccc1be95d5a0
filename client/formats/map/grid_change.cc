#include "client/formats/map/grid_change.h"

#include <cmath>

#include "client/formats/map/grid_layer.h"
#include "client/formats/map/image.h"
#include "core/base/status_macros.h"
#include "core/map/occupancy_grid.h"
#include "proto/convert.h"

namespace fleetloc::formats {
namespace {

CellChange Unchanged(char value) {
  const auto cell = static_cast<Cell>(value);
  if (cell == Cell::kFree) return CellChange::kFloor;
  return cell == Cell::kOccupied || cell == Cell::kFaintWall ? CellChange::kWall
                                                             : CellChange::kUnknown;
}

CellChange ChangeBetween(CellChange was, CellChange is) {
  using enum CellChange;
  if (was == is) return is;
  if (was == kWall) return kVanished;
  if (was == kUnknown) return is == kWall ? kDiscoveredWall : kDiscoveredFloor;
  return is == kWall ? kAppeared : kUnknown;
}

bool IsWholeCells(double cells) {
  return std::abs(cells) <= kMaxImageSide && std::abs(cells - std::round(cells)) < 0.01;
}

}  // namespace

absl::StatusOr<std::string> CompareGrids(const v1::OccupancyGrid& before,
                                         const v1::OccupancyGrid& after) {
  FLEETLOC_RETURN_IF_ERROR(CheckGridSize(before));
  FLEETLOC_RETURN_IF_ERROR(CheckGridSize(after));
  const Pose before_from_after = Between(FromProto(before.origin()), FromProto(after.origin()));
  const double columns = before_from_after.x_m / before.resolution_m();
  const double rows = before_from_after.y_m / before.resolution_m();
  if (before.resolution_m() != after.resolution_m() || !IsWholeCells(columns) ||
      !IsWholeCells(rows) || !(std::abs(before_from_after.yaw_rad) < 1e-9)) {
    return absl::InvalidArgumentError(
        "the grids cannot be compared: they differ in resolution or yaw, or lie a part of a cell "
        "apart");
  }
  const int64_t first_column = std::lround(columns);
  const int64_t first_row = std::lround(rows);
  std::string changes = after.cells();
  auto cell = changes.begin();
  for (int64_t row = first_row; row < first_row + after.height(); ++row) {
    for (int64_t column = first_column; column < first_column + after.width(); ++column, ++cell) {
      const bool was_on_grid =
          row >= 0 && row < before.height() && column >= 0 && column < before.width();
      const CellChange was = was_on_grid ? Unchanged(before.cells()[row * before.width() + column])
                                         : CellChange::kUnknown;
      *cell = static_cast<char>(ChangeBetween(was, Unchanged(*cell)));
    }
  }
  return changes;
}

}  // namespace fleetloc::formats
