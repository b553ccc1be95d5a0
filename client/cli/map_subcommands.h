#pragma once

#include "client/cli/command.h"

// The parts of `fleetloc map` that map_command.cc leaves to other files.
namespace fleetloc::cli {

void AddMapChangesCommand(Command map);

// publish, history and rollback.
void AddMapVersionCommands(Command map);

}  // namespace fleetloc::cli
