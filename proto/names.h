#pragma once

#include <string>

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

// Between spaces.
inline std::string FindingNames(const v1::Estimate& estimate) {
  return absl::StrJoin(estimate.findings(), " ",
                       [](std::string* names, const v1::Finding& finding) {
                         names->append(FindingName(finding.kind()));
                       });
}

}  // namespace fleetloc
