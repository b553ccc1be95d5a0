fleetloc_library(client DEPS fleetloc::base fleetloc::convert PRIVATE_DEPS fleetloc::services)
