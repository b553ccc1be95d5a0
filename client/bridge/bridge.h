#pragma once

#include <stop_token>

#include "absl/status/status.h"
#include "client/bridge/config.h"
#include "client/sdk/client.h"

namespace fleetloc::bridge {

// Joins the ROS 2 graph and stands in for the amcl node until `stop`; see docs/ros2-bridge.md. It
// fails only at the start: what is missing later, the server included, is reported and waited for.
absl::Status Run(const Config& config, const client::Client& client, const std::stop_token& stop);

}  // namespace fleetloc::bridge
