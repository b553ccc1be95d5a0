#pragma once

#include "core/mapping/draft.h"

namespace fleetloc {

// Takes out the walls that are gone, draws the new ones and the new floor, and learns what moves.
void Mend(Draft& draft);

}  // namespace fleetloc
