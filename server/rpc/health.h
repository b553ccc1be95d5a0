#pragma once

#include <memory>

#include "absl/status/status.h"

namespace grpc {
class Channel;
}

namespace fleetloc::server {

// Asks gRPC's standard health service, and waits a few seconds at most.
absl::Status CheckServing(const std::shared_ptr<grpc::Channel>& channel);

}  // namespace fleetloc::server
