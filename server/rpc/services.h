#pragma once

#include <memory>

#include "grpcpp/impl/service_type.h"
#include "server/fleet/fleet.h"
#include "server/rpc/gate.h"

// Update runs on gRPC's callback threads and never blocks. The other calls are rare or long-lived,
// so each takes a thread and reads as plain code.
namespace fleetloc::server {

std::unique_ptr<grpc::Service> MakeLocalizationService(Fleet& fleet, Gate& gate);
std::unique_ptr<grpc::Service> MakeFleetService(Fleet& fleet, Gate& gate);

}  // namespace fleetloc::server
