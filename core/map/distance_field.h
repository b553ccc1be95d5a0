#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "core/base/executor.h"
#include "core/map/movability.h"
#include "core/map/occupancy_grid.h"

namespace fleetloc {

// Each cell's exact Euclidean distance to the nearest occupied cell, centre to centre, up to
// kMaxDistanceCells. Its layout is the grid's with a margin, and the outermost cells read as far
// from everything, so a look-up clamps its coordinates instead of testing them.
//
// Immutable: robots on the same map share one across threads.
class DistanceField {
 public:
  static constexpr int kMaxDistanceCells = 127;
  static constexpr int kMarginCells = 8;

  // An entry is the squared distance in cells, shifted left by one, above this flag.
  static constexpr uint16_t kUnknownFlag = 1;
  // An occupied cell is never unknown, so its flag says instead that it is part of a speck: a chair
  // leg, or a person who stood still while the floor was mapped. Beams often pass through those.
  static constexpr uint16_t kSpeckEntry = 1;
  static constexpr int kEntryLimit = (kMaxDistanceCells * kMaxDistanceCells + 1) * 2;

  // Linear in the cell count; keeps no reference to `grid`.
  explicit DistanceField(const OccupancyGrid& grid, const Executor& executor = SerialExecutor(),
                         bool drawn = false);

  const GridLayout& layout() const { return layout_; }
  // Whether the grid came from a drawing; see IsDrawn.
  bool drawn() const { return drawn_; }
  const uint16_t* entries() const { return entries_.get(); }

  // `map_from_pose` in this field's frame, with its position in cells.
  Pose ToCells(const Pose& map_from_pose) const;

  // Takes any coordinates, in cells.
  uint16_t EntryAt(float column, float row) const {
    const auto clamp = [](float value, int size) {
      return value > 0 ? static_cast<int>(std::min(value, static_cast<float>(size - 1))) : 0;
    };
    return entries_[layout_.Index(clamp(column, layout_.width), clamp(row, layout_.height))];
  }

  static int SquaredCells(uint16_t entry) { return entry >> 1; }
  static bool IsUnknown(uint16_t entry) {
    return entry > kSpeckEntry && (entry & kUnknownFlag) != 0;
  }
  static bool IsFree(uint16_t entry) { return entry > kSpeckEntry && (entry & kUnknownFlag) == 0; }

  double DistanceAt(const Point& in_map) const;

  // Before it is shared. Empty, or a value for each cell of the grid; see MovabilityOfNearestWalls.
  void SetMovability(std::vector<uint8_t> movability) { movability_ = std::move(movability); }
  bool has_movability() const { return !movability_.empty(); }
  // Needs has_movability. Takes any coordinates, in cells.
  uint8_t MovabilityAt(float column, float row) const {
    const int width = layout_.width - 2 * kMarginCells;
    column -= kMarginCells;
    row -= kMarginCells;
    if (!(column >= 0 && column < width && row >= 0 && row < layout_.height - 2 * kMarginCells))
      return kWhollyMovable;
    return movability_[static_cast<size_t>(row) * width + static_cast<size_t>(column)];
  }

 private:
  GridLayout layout_;
  bool drawn_;
  Pose grid_from_map_;
  std::unique_ptr<uint16_t[]> entries_;
  std::vector<uint8_t> movability_;
};

}  // namespace fleetloc
