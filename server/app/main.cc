#include "proto/quick_locks.h"
#include "server/app/command_line.h"

int main(int argc, char** argv) {
  fleetloc::UseQuickLocks();
  return fleetloc::server::RunCommandLine(argc, argv);
}
