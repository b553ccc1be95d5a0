#include "client/dashboard/comparison.h"

#include <utility>

#include "client/formats/map/grid_change.h"
#include "client/web/encoding.h"

namespace fleetloc::dashboard {
namespace {

uint32_t ChangeKindOf(uint8_t value) {
  using enum formats::CellChange;
  switch (static_cast<formats::CellChange>(value)) {
    case kDiscoveredFloor:
    case kDiscoveredWall:
      return 1;
    case kVanished:
      return 2;
    case kAppeared:
      return 3;
    default:
      return 0;
  }
}

}  // namespace

web::MapPicture PictureOfChanges(const v1::Map& before, v1::Map after) {
  const absl::StatusOr<std::string> changes = formats::CompareGrids(before.grid(), after.grid());
  web::MapPicture picture = web::PictureOf(std::move(after));
  if (changes.ok()) {
    *picture.mutable_change_runs() =
        web::RunsOf(*changes, picture.map().grid().width(), ChangeKindOf);
  }
  return picture;
}

}  // namespace fleetloc::dashboard
