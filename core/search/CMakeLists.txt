fleetloc_library(search DEPS fleetloc::sensor PRIVATE_DEPS fleetloc::registration)
