#pragma once

#include <string>

#include "fleetloc/v1/localization.pb.h"

namespace fleetloc::dashboard {

// Asks for as much of a belief as the page draws.
inline v1::GetBeliefRequest ShownBelief(const std::string& session) {
  v1::GetBeliefRequest request;
  request.set_session(session);
  request.set_max_particles(2000);
  request.set_include_scan(true);
  return request;
}

}  // namespace fleetloc::dashboard
