#include "server/fleet/map_upload.h"

#include <algorithm>
#include <limits>

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "server/base/name.h"
#include "server/fleet/validation.h"

namespace fleetloc::server {

int64_t CellCount(const v1::OccupancyGrid& grid) {
  return std::min<uint64_t>(uint64_t{grid.width()} * grid.height(),
                            std::numeric_limits<int64_t>::max());
}

absl::Status MapUpload::Add(v1::LoadMapRequest& piece) {
  if (name_.empty()) {
    FLEETLOC_RETURN_IF_ERROR(Begin(piece));
  } else if (piece.has_map() || (!piece.name().empty() && piece.name() != name_)) {
    return absl::InvalidArgumentError(
        "a later message has another name or a map; it must have only more_cells");
  }
  if (!piece.more_cells().empty()) map_.mutable_grid()->mutable_cells()->append(piece.more_cells());
  if (std::ssize(map_.grid().cells()) > CellCount(map_.grid())) return WrongCellCount();
  return absl::OkStatus();
}

absl::Status MapUpload::CheckComplete() const {
  if (name_.empty()) return absl::InvalidArgumentError("the upload has no message");
  if (std::ssize(map_.grid().cells()) != CellCount(map_.grid())) return WrongCellCount();
  return absl::OkStatus();
}

absl::Status MapUpload::Begin(v1::LoadMapRequest& first) {
  FLEETLOC_RETURN_IF_ERROR(ValidateName("name", first.name()));
  FLEETLOC_RETURN_IF_ERROR(Validate(first.map()));
  const int64_t cells = CellCount(first.map().grid());
  if (cells > max_cells_) {
    return absl::ResourceExhaustedError(absl::StrCat("map.grid has ", cells,
                                                     " cells; the server's limit is ", max_cells_,
                                                     " (--max-map-cells)"));
  }
  // The message, and its serialized form for the digest and the store.
  FLEETLOC_RETURN_IF_ERROR(memory_.Reserve(2 * cells));
  name_ = first.name();
  map_.Swap(first.mutable_map());
  if (cells > 0) map_.mutable_grid()->mutable_cells()->reserve(cells);
  return absl::OkStatus();
}

absl::Status MapUpload::WrongCellCount() const {
  const v1::OccupancyGrid& grid = map_.grid();
  return absl::InvalidArgumentError(
      absl::StrCat("map.grid.cells and more_cells have ", grid.cells().size(), " bytes; a grid of ",
                   grid.width(), " by ", grid.height(), " must have ", CellCount(grid)));
}

}  // namespace fleetloc::server
