#include "client/cli/commands.h"
#include "proto/quick_locks.h"

namespace cli = fleetloc::cli;

int main(int argc, char** argv) {
  fleetloc::UseQuickLocks();
  return cli::Command::Main(argc, argv, [](cli::Command root) {
    cli::AddReplayCommand(root);
    cli::AddSimulateCommand(root);
    cli::AddMapCommand(root);
    cli::AddSessionCommand(root);
    cli::AddOptionsCommand(root);
    cli::AddLoadCommand(root);
    cli::AddDashboardCommand(root);
    cli::AddBridgeCommand(root);
  });
}
