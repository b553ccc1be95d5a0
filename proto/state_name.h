#pragma once

#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "fleetloc/v1/belief.pb.h"

namespace fleetloc {

// As users see it, such as "odometry_only".
inline std::string StateName(v1::State state) {
  return absl::AsciiStrToLower(absl::StripPrefix(v1::State_Name(state), "STATE_"));
}

}  // namespace fleetloc
