#include "server/fleet/map_upload.h"

#include <algorithm>
#include <limits>

#include "absl/strings/str_cat.h"
#include "core/base/status_macros.h"
#include "server/base/name.h"
#include "server/fleet/validation.h"

namespace fleetloc::server {
namespace {

// The message, and its serialized form for the digest and the store.
constexpr int64_t kCopies = 2;

}  // namespace

int64_t CellCount(const v1::OccupancyGrid& grid) {
  return std::min<uint64_t>(uint64_t{grid.width()} * grid.height(),
                            std::numeric_limits<int64_t>::max());
}

absl::Status MapUpload::Add(v1::LoadMapRequest& piece) {
  if (name_.empty()) {
    FLEETLOC_RETURN_IF_ERROR(Begin(piece));
  } else if (piece.has_map() || (!piece.name().empty() && piece.name() != name_) ||
             (piece.new_version() && !is_new_version_)) {
    return absl::InvalidArgumentError(
        "a later message has another name, a map or new_version; it must have only more_cells and "
        "more_movability");
  }
  if (!piece.more_cells().empty()) map_.mutable_grid()->mutable_cells()->append(piece.more_cells());
  const v1::OccupancyGrid& grid = map_.grid();
  if (std::ssize(grid.cells()) > CellCount(grid)) return WrongSize("cells", grid.cells());
  return AddMovability(piece.more_movability());
}

absl::Status MapUpload::AddMovability(const std::string& more) {
  if (more.empty() && map_.grid().movability().empty()) return absl::OkStatus();
  const int64_t cells = CellCount(map_.grid());
  FLEETLOC_RETURN_IF_ERROR(memory_.Reserve(2 * kCopies * cells));
  std::string& movability = *map_.mutable_grid()->mutable_movability();
  movability.reserve(cells);
  movability.append(more);
  return std::ssize(movability) > cells ? WrongSize("movability", movability) : absl::OkStatus();
}

absl::Status MapUpload::CheckComplete() const {
  if (name_.empty()) return absl::InvalidArgumentError("the upload has no message");
  const v1::OccupancyGrid& grid = map_.grid();
  if (std::ssize(grid.cells()) != CellCount(grid)) return WrongSize("cells", grid.cells());
  const std::string& movability = grid.movability();
  if (!movability.empty() && std::ssize(movability) != CellCount(grid)) {
    return WrongSize("movability", movability);
  }
  const auto high = std::ranges::find_if(movability, [](uint8_t percent) { return percent > 100; });
  if (high == movability.end()) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("map.grid.movability[", high - movability.begin(),
                                                 "] is ", *high & 0xFF,
                                                 "; it must be from 0 to 100"));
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
  FLEETLOC_RETURN_IF_ERROR(memory_.Reserve(kCopies * cells));
  name_ = first.name();
  is_new_version_ = first.new_version();
  map_.Swap(first.mutable_map());
  if (cells > 0) map_.mutable_grid()->mutable_cells()->reserve(cells);
  return absl::OkStatus();
}

absl::Status MapUpload::WrongSize(const char* field, const std::string& bytes) const {
  const v1::OccupancyGrid& grid = map_.grid();
  return absl::InvalidArgumentError(absl::StrCat(
      "map.grid.", field, " and more_", field, " have ", bytes.size(), " bytes; a grid of ",
      grid.width(), " by ", grid.height(), " must have ", CellCount(grid)));
}

}  // namespace fleetloc::server
