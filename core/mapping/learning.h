#pragma once

#include "core/mapping/draft.h"

namespace fleetloc {

// Marks what has changed as movable, and the goods around it as suspect. The walls that are `gone`
// have been taken out of the draft, and those that were `found` are yet to be drawn.
void LearnMovability(const Cells& gone, const Cells& found, Draft& draft);

}  // namespace fleetloc
