fleetloc_program(empty-server DEPS fleetloc::services)
