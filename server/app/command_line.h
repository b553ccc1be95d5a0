#pragma once

namespace fleetloc::server {

// Returns the exit status: 1 for a failure, and 2 for a wrong command line.
int RunCommandLine(int argc, char** argv);

}  // namespace fleetloc::server
