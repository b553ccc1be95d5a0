#include "server/fleet/lookout.h"

#include <utility>

namespace fleetloc::server {

void Lookout::Observe(const Localizer& localizer) {
  if (updates_to_skip_ > 0) {
    --updates_to_skip_;
  } else {
    HandOver(witness_.Observe(localizer));
  }
}

void Lookout::LookAway() {
  constexpr int kUpdatesToNotice = 100;
  Finish();
  updates_to_skip_ = kUpdatesToNotice;
}

void Lookout::HandOver(std::optional<Pass> pass) {
  if (!pass) return;
  const Floor& floor = floors_[pass->floor];
  if (floor.map->prepared->cell_layers().grid)
    passes_.Push(session_, floor.record, *std::move(pass));
}

}  // namespace fleetloc::server
