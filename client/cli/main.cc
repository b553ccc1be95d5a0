#include "absl/synchronization/mutex.h"
#include "client/cli/commands.h"

namespace cli = fleetloc::cli;

int main(int argc, char** argv) {
  // Debian builds Abseil with a check of every lock that gRPC takes, which costs a fifth of a call.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);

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
