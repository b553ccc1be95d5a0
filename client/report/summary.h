#pragma once

#include <cstddef>

#include "client/report/report.h"
#include "client/web/page.pb.h"

namespace fleetloc::report {

// Each path and series of a report has at most this many points, however long the log is.
inline constexpr size_t kMaxPoints = 20000;

// All of the page's data but the map. Thinning keeps the worst errors and fits, and every change of
// state.
web::Report Summarize(const Replay& replay);

}  // namespace fleetloc::report
