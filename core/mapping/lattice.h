#pragma once

#include <compare>
#include <cstdint>
#include <string>

#include "core/map/occupancy_grid.h"

namespace fleetloc {

// A square of cells of a lattice.
struct BlockKey {
  auto operator<=>(const BlockKey&) const = default;

  int64_t row = 0;
  int64_t column = 0;
};

// The cells of a grid, carried on without end. They keep their numbers when the grid grows.
class Lattice {
 public:
  explicit Lattice(const GridLayout& layout);

  // A short text that is the same for all grids whose cells coincide. Evidence holds only on the
  // lattice that it was gathered on.
  std::string Id() const;

 private:
  GridLayout layout_;
};

}  // namespace fleetloc
