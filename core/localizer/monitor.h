#pragma once

#include <cstdint>

#include "core/localizer/contest.h"
#include "core/localizer/estimate.h"
#include "core/localizer/hypothesis.h"

namespace fleetloc {

// Watches how well the measurements fit the leading hypothesis, to say how far it can be trusted
// and when the map should be searched for a better one.
struct Monitor {
  // Call it once the hypotheses have taken in an update. Tells `contest` of shocks and crowds.
  void Observe(const UpdateInput& input, Contest& contest);

  bool SearchIsDue(SearchScope scope, const Contest& contest) const;
  // Call it after each search.
  void Searched(const Contest& contest);

  // Also establishes or unseats the leader.
  State Judge(Contest& contest);

  // The leader's misfit over the last few scans, and how much it swings from one to the next.
  float usual_misfit = 0;
  float usual_swing = 0.05F;
  // Scans in a row that fitted fairly well.
  uint32_t fair_scans = 0;
  // Since the last usable measurement.
  double blind_m = 0;
  double blind_s = 0;
  uint32_t blind_scans = 0;
  // Motion until the next search may run, and how long the whole wait is.
  double search_wait = 0;
  double search_interval = 0;
  // Whether a pose was given or tracked since the belief was last dropped.
  bool found_before = false;
  // Whether the robot has ever sent a usable scan.
  bool has_lidar = false;
};

}  // namespace fleetloc
