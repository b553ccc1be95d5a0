#pragma once

namespace fleetloc {

// Readies the whole process for gRPC, so it belongs at the start of main().
void PrepareProcessForGrpc();

}  // namespace fleetloc
