#include "client/formats/map/change_picture.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "client/formats/map/grid_change.h"
#include "client/formats/map/image.h"
#include "client/formats/map/new_files.h"
#include "core/base/status_macros.h"
#include "core/geometry/polygon.h"
#include "proto/convert.h"

namespace fleetloc::formats {
namespace {

// In the order of CellChange. The hues are Okabe and Ito's, which colour-blind eyes tell apart.
constexpr Colour kChangeColours[] = {{205, 205, 205}, {255, 255, 255}, {0, 0, 0},   {213, 94, 0},
                                     {0, 114, 178},   {190, 235, 220}, {0, 110, 80}};
constexpr Colour kMovableColour = {240, 228, 66};
constexpr Colour kFixedColour = {204, 121, 167};
constexpr int kChangeKinds = std::size(kChangeColours);

// A pixel is its CellChange plus kChangeKinds times its tint: a degree of movability, or fixed.
constexpr int kWhollyMovableTint = 4;
constexpr int kFixedTint = 5;

Colour Blend(const Colour& from, const Colour& to, double share) {
  const auto blend = [share](uint8_t a, uint8_t b) {
    return static_cast<uint8_t>(std::lround(std::lerp(a, b, share)));
  };
  return {blend(from.red, to.red), blend(from.green, to.green), blend(from.blue, to.blue)};
}

Colour Tinted(CellChange change, int tint) {
  const Colour& colour = kChangeColours[std::to_underlying(change)];
  if (change > CellChange::kWall) return colour;
  const double strength = change == CellChange::kWall ? 0.3 : 0.6;
  if (tint == kFixedTint) return Blend(colour, kFixedColour, strength / 2);
  return Blend(colour, kMovableColour, strength * tint / kWhollyMovableTint);
}

std::vector<Colour> ChangePalette() {
  std::vector<Colour> palette;
  for (int tint = 0; tint <= kFixedTint; ++tint) {
    for (int change = 0; change < kChangeKinds; ++change) {
      palette.push_back(Tinted(static_cast<CellChange>(change), tint));
    }
  }
  return palette;
}

void SetTint(int tint, char& pixel) {
  pixel = static_cast<char>(pixel % kChangeKinds + kChangeKinds * tint);
}

void TintArea(const v1::Polygon& area, int tint, const v1::OccupancyGrid& grid,
              std::string& pixels) {
  const Pose grid_from_map = Inverse(FromProto(grid.origin()));
  Polygon in_grid = FromProto(area);
  if (in_grid.empty()) return;
  for (Point& vertex : in_grid) vertex = grid_from_map * vertex;
  const Region box = BoundingBox(in_grid);
  const double side_m = grid.resolution_m();
  const auto nearest_edge = [side_m](double position_m, uint32_t count) {
    return static_cast<size_t>(std::fmin(std::fmax(position_m / side_m + 0.5, 0), count));
  };
  const size_t end_row = nearest_edge(box.max.y_m, grid.height());
  const size_t end_column = nearest_edge(box.max.x_m, grid.width());
  for (size_t row = nearest_edge(box.min.y_m, grid.height()); row < end_row; ++row) {
    for (size_t column = nearest_edge(box.min.x_m, grid.width()); column < end_column; ++column) {
      if (Contains(in_grid, {(column + 0.5) * side_m, (row + 0.5) * side_m})) {
        SetTint(tint, pixels[row * grid.width() + column]);
      }
    }
  }
}

}  // namespace

absl::Status WriteChangePicture(const v1::Map& before, const v1::Map& after,
                                const std::filesystem::path& path) {
  if (!before.has_grid() || !after.has_grid()) {
    return absl::InvalidArgumentError("only a map with a grid has a picture of its changes");
  }
  const v1::OccupancyGrid& grid = after.grid();
  FLEETLOC_ASSIGN_OR_RETURN(std::string pixels, CompareGrids(before.grid(), grid));
  for (size_t i = 0; i < grid.movability().size(); ++i) {
    const int percent = std::min<uint8_t>(grid.movability()[i], 100);
    SetTint((percent * kWhollyMovableTint + 50) / 100, pixels[i]);
  }
  for (const v1::Polygon& area : after.movable_areas())
    TintArea(area, kWhollyMovableTint, grid, pixels);
  for (const v1::Polygon& area : after.fixed_areas()) TintArea(area, kFixedTint, grid, pixels);
  FlipRows(grid.width(), pixels);
  FLEETLOC_ASSIGN_OR_RETURN(std::string file,
                            EncodePng(grid.width(), grid.height(), pixels, ChangePalette()));
  return WriteTogether({{path, std::move(file)}});
}

}  // namespace fleetloc::formats
