#pragma once

#include "absl/status/status.h"
#include "fleetloc/v1/fleet.pb.h"

// What can be checked of a request by itself. Errors are InvalidArgument and name the field, the
// value and the rule.
namespace fleetloc::server {

// Only its size and its areas. PreparedMap checks the other geometry.
absl::Status Validate(const v1::Map& map);
absl::Status Validate(const v1::ResetRequest& request);
absl::Status Validate(const v1::UpdateRequest& request);
absl::Status Validate(const v1::KidnapRequest& request);
absl::Status Validate(const v1::GetBeliefRequest& request);
absl::Status Validate(const v1::PublishMapRequest& request);
absl::Status Validate(const v1::WatchFleetRequest& request);

}  // namespace fleetloc::server
