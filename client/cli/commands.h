#pragma once

#include "client/cli/command.h"

// Each subcommand is NAME_command.cc, a line here and a line in main.cc.
namespace fleetloc::cli {

void AddReplayCommand(Command parent);

void AddCalibrateCommand(Command parent);

void AddSimulateCommand(Command parent);

void AddMapCommand(Command parent);
// Called by AddMapCommand.
void AddMapUpdateCommand(Command map);

void AddSessionCommand(Command parent);

void AddOptionsCommand(Command parent);

void AddLoadCommand(Command parent);

void AddDashboardCommand(Command parent);

void AddBridgeCommand(Command parent);

}  // namespace fleetloc::cli
