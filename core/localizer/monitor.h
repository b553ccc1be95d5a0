#pragma once

#include "core/localizer/contest.h"
#include "core/localizer/estimate.h"
#include "core/localizer/hypothesis.h"

namespace fleetloc {

// Watches how well the measurements fit the leading hypothesis, to say how far it can be trusted
// and when the map should be searched for a better one.
struct Monitor {
  // Call it once the hypotheses have taken in an update. Marks a sudden fall in fit in `contest`.
  void Observe(const UpdateInput& input, Contest& contest);

  bool SearchIsDue(const Contest& contest) const;
  // Call it after each search.
  void Searched(const Contest& contest);

  // Also establishes or unseats the leader.
  State Judge(Contest& contest);

  // Of the leader's last few scans.
  float usual_misfit = 0;
  float usual_swing = 0.05F;
  // Since the last usable measurement.
  double blind_m = 0;
  double blind_s = 0;
  // Motion until the next search may run, and how long the wait was.
  double search_wait = 0;
  double search_interval = 0;
  // Whether any place has been tracked since the belief was last dropped.
  bool found_before = false;
  bool has_lidar = false;
};

}  // namespace fleetloc
