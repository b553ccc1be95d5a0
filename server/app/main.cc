#include "server/app/command_line.h"

int main(int argc, char** argv) { return fleetloc::server::RunCommandLine(argc, argv); }
