#include "core/map/movability.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/map/rasterize.h"

namespace fleetloc {

float WeightOf(uint8_t movability) {
  // Enough to localize by where nothing else is in view.
  constexpr double kWhollyMovableWeight = 0.03;
  static const auto weights = [] {
    std::array<float, kWhollyMovable + 1> table{};
    for (size_t i = 0; i < table.size(); ++i) {
      table[i] = std::pow(kWhollyMovableWeight, static_cast<double>(i) / kWhollyMovable);
    }
    return table;
  }();
  return weights[movability];
}

std::vector<uint8_t> MovabilityOf(const MapLayers& map, const GridLayout& layout) {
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
  return movability;
}

}  // namespace fleetloc
