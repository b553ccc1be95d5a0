#pragma once

#include <cstddef>
#include <cstdint>

#include "client/report/report.h"
#include "client/web/page.pb.h"

namespace fleetloc::report {

// Each path and series of a report has at most this many points, however long the log is.
inline constexpr size_t kMaxPoints = 20000;

// The title, the figures and the charts. Thinning keeps the worst errors and fits, and every change
// of state.
web::Report Summarize(const Replay& replay);

// The floor's name as the title, its map, and the paths while the estimate was on it.
web::Report SummarizeFloor(const Replay& replay, uint32_t floor);

}  // namespace fleetloc::report
