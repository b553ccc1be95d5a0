fleetloc_program(empty-server DEPS fleetloc::convert fleetloc::services)
