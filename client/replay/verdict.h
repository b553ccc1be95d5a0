#pragma once

#include <string>

#include "client/replay/run_summary.h"

namespace fleetloc::replay {

// Tells a newcomer how a run went, what was amiss and where, and what to try next, in lines of up
// to 80 columns. It needs no reference, and so says nothing of the error. `run` has a row or more.
std::string FormatVerdict(const RunSummary& run);

}  // namespace fleetloc::replay
