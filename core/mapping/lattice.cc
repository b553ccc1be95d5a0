#include "core/mapping/lattice.h"

#include "absl/strings/str_format.h"

namespace fleetloc {
namespace {

// Origins lie at whole or simple fractions of a cell, give or take rounding. Numbers must not
// change there.
constexpr double kOddFraction = 0.3183;

}  // namespace

Lattice::Lattice(const GridLayout& layout) : layout_(layout) {
  const Pose& origin = layout.map_from_grid;
  const Point along_grid = Pose{.yaw_rad = -origin.yaw_rad} * origin.position();
  origin_ = {along_grid.x_m / layout.resolution_m, along_grid.y_m / layout.resolution_m};
  first_ = {static_cast<int64_t>(std::floor(origin_.x_m + kOddFraction)),
            static_cast<int64_t>(std::floor(origin_.y_m + kOddFraction))};
}

std::string Lattice::Id() const {
  const auto hundredths = [](double cells) { return std::lround(100 * cells + kOddFraction); };
  return absl::StrFormat(
      "%.9g,%.9g,%d,%d", layout_.resolution_m, layout_.map_from_grid.yaw_rad + 0.0,
      hundredths(origin_.x_m - first_.column), hundredths(origin_.y_m - first_.row));
}

Point Lattice::InCells(const Point& in_map) const {
  const Point in_grid = Inverse(layout_.map_from_grid) * in_map;
  return {first_.column + in_grid.x_m / layout_.resolution_m,
          first_.row + in_grid.y_m / layout_.resolution_m};
}

}  // namespace fleetloc
