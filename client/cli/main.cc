#include "client/cli/commands.h"
#include "proto/grpc_process.h"

namespace cli = fleetloc::cli;

int main(int argc, char** argv) {
  fleetloc::PrepareProcessForGrpc();
  return cli::Command::Main(argc, argv, [](cli::Command root) {
    cli::AddReplayCommand(root);
    cli::AddCalibrateCommand(root);
    cli::AddSimulateCommand(root);
    cli::AddMapCommand(root);
    cli::AddSessionCommand(root);
    cli::AddOptionsCommand(root);
    cli::AddLoadCommand(root);
    cli::AddDashboardCommand(root);
    cli::AddBridgeCommand(root);
  });
}
