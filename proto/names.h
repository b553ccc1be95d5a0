#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "fleetloc/v1/belief.pb.h"

namespace fleetloc {

// As users see it, such as "odometry_only".
inline std::string StateName(v1::State state) {
  return absl::AsciiStrToLower(absl::StripPrefix(v1::State_Name(state), "STATE_"));
}

// Such as "frozen_lidar".
inline std::string FindingName(v1::Finding::Kind kind) {
  return absl::AsciiStrToLower(absl::StripPrefix(v1::Finding::Kind_Name(kind), "KIND_"));
}

// Each once, although a kind may have a finding for each lidar.
inline std::vector<v1::Finding::Kind> FindingKinds(const v1::Estimate& estimate) {
  std::vector<v1::Finding::Kind> kinds;
  for (const v1::Finding& finding : estimate.findings()) {
    if (std::ranges::count(kinds, finding.kind()) == 0) kinds.push_back(finding.kind());
  }
  return kinds;
}

// Between spaces.
inline std::string FindingNames(const v1::Estimate& estimate) {
  return absl::StrJoin(FindingKinds(estimate), " ", [](std::string* names, v1::Finding::Kind kind) {
    names->append(FindingName(kind));
  });
}

}  // namespace fleetloc
