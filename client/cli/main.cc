#include "client/cli/commands.h"

namespace cli = fleetloc::cli;

int main(int argc, char** argv) {
  return cli::Command::Main(argc, argv, [](cli::Command root) {
    cli::AddReplayCommand(root);

    cli::AddSimulateCommand(root);

    cli::AddMapCommand(root);

    cli::AddSessionCommand(root);

    cli::AddOptionsCommand(root);

    cli::AddLoadCommand(root);

    cli::AddDashboardCommand(root);
  });
}
