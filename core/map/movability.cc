#include "core/map/movability.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/map/rasterize.h"

namespace fleetloc {

namespace {

// Beyond the reach of alignment.
constexpr double kSpreadM = 0.5;

// A ring of cells at a time.
void SpreadFromWalls(const OccupancyGrid& grid, std::vector<uint8_t>& movability) {
  constexpr uint8_t kUnreached = UINT8_MAX;
  const GridLayout& layout = grid.layout;
  std::vector<uint32_t> ring;
  for (size_t i = 0; i < movability.size(); ++i) {
    if (!IsWall(grid.cells[i])) movability[i] = kUnreached;
  }
  const auto spread = [&](size_t from) {
    const int column = from % layout.width;
    const int row = from / layout.width;
    for (const auto& [right, up] : {std::pair{1, 0}, {-1, 0}, {0, 1}, {0, -1}}) {
      if (!layout.Contains(column + right, row + up)) continue;
      const size_t to = layout.Index(column + right, row + up);
      if (movability[to] != kUnreached) continue;
      movability[to] = movability[from];
      ring.push_back(to);
    }
  };
  for (size_t i = 0; i < movability.size(); ++i) {
    if (IsWall(grid.cells[i])) spread(i);
  }
  for (int step = 1; step * layout.resolution_m < kSpreadM; ++step) {
    for (const uint32_t cell : std::exchange(ring, {})) spread(cell);
  }
  std::ranges::replace(movability, kUnreached, kWhollyMovable);
}

}  // namespace

const MovabilityTable& AlignmentWeights() {
  // Enough to localize by where nothing else is in view.
  constexpr double kWhollyMovableWeight = 0.05;
  static const auto weights = [] {
    MovabilityTable table{};
    for (size_t i = 0; i < table.size(); ++i) {
      table[i] = std::pow(kWhollyMovableWeight, static_cast<double>(i) / kWhollyMovable);
    }
    return table;
  }();
  return weights;
}

std::vector<uint8_t> MovabilityOfNearestWalls(const MapLayers& map, const OccupancyGrid& grid) {
  const GridLayout& layout = grid.layout;
  std::vector<uint8_t> movability = map.movability;
  if (movability.empty() && map.movable_areas.empty()) return movability;
  movability.resize(layout.cell_count());
  const auto fill = [&](const std::vector<Polygon>& areas, uint8_t value) {
    for (const Polygon& area : areas) {
      ForEachRunInside(area, layout, [&](size_t first, size_t count) {
        std::fill_n(movability.begin() + first, count, value);
      });
    }
  };
  fill(map.movable_areas, kWhollyMovable);
  fill(map.fixed_areas, 0);
  if (std::ranges::none_of(movability, [](uint8_t value) { return value > kDiscovered; }))
    return {};
  SpreadFromWalls(grid, movability);
  return movability;
}

}  // namespace fleetloc
