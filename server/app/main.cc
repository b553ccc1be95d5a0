#include "proto/grpc_process.h"
#include "server/app/command_line.h"

int main(int argc, char** argv) {
  fleetloc::PrepareProcessForGrpc();
  return fleetloc::server::RunCommandLine(argc, argv);
}
